// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tracing data is a copy of the "format" file of each tracepoint that was recorded. The layout of
 * a tracepoint's raw data differs between kernels, so it is always taken from there.
 */
#include <stdio.h>

#include "import/perf_data/tracepoint.h"

#define TRACING_MAGIC "\x17\x08\x44tracing"
#define MAX_FORMAT_SIZE (64 * KIB)

static const char *const role_names[] = {
	[PERF_SCHED_SWITCH] = "sched:sched_switch",
	[PERF_SCHED_WAKING] = "sched:sched_waking",
	[PERF_SCHED_WAKEUP] = "sched:sched_wakeup",
	[PERF_SCHED_WAKEUP_NEW] = "sched:sched_wakeup_new",
};

static u64 number_after(const char *text, const char *label)
{
	const char *at = text ? strstr(text, label) : NULL;

	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

/* Reads a line such as "field:pid_t next_pid; offset:56; size:4;". */
static struct perf_field find_field(const char *format, const char *declarator)
{
	const char *line = strstr(format, declarator);

	return (struct perf_field){ number_after(line, "offset:"), number_after(line, "size:") };
}

u64 perf_field_value(struct perf_field field, struct cursor raw)
{
	u64 value = 0;

	cursor_take(&raw, field.offset);
	cursor_read(&raw, &value, min((size_t)field.size, sizeof(value)));
	return value;
}

static void find_role(struct perf_event *event, const char *name, const char *format)
{
	for (size_t role = PERF_SCHED_SWITCH; role < ARRAY_SIZE(role_names); role++) {
		if (strcmp(name, role_names[role]) != 0)
			continue;
		event->flags = find_field(format, " common_flags;");
		event->tid = find_field(format, role == PERF_SCHED_SWITCH ? " next_pid;" : " pid;");
		event->prev_tid = find_field(format, " prev_pid;");
		event->prev_state = find_field(format, " prev_state;");
		if (event->tid.size && (event->attr.sample_type & PERF_SAMPLE_RAW))
			event->role = role;
	}
}

static int apply_format(struct perf_header *header, const char *system, const char *format,
			struct tracedec_error *err)
{
	u64 id = number_after(format, "\nID: ");
	char name[256], tracepoint[128];

	if (sscanf(format, "name: %127s", tracepoint) != 1)
		return 0;
	snprintf(name, sizeof(name), "%.127s:%s", system, tracepoint);
	array_for_each(slot, &header->events) {
		struct perf_event *event = *slot;

		if (event->frozen || event->attr.type != PERF_TYPE_TRACEPOINT ||
		    event->attr.config != id)
			continue;
		find_role(event, name, format);
		if (!event->name)
			event->name = arena_strdup(&header->arena, name);
		if (!event->name)
			return fail_memory(err);
	}
	return 0;
}

static struct cursor next_file(struct cursor *cur)
{
	return cursor_split(cur, cursor_u64(cur));
}

static int read_system(struct perf_header *header, struct cursor *cur, struct tracedec_error *err)
{
	const char *system = cursor_string(cur);
	int ret = 0;

	for (u32 count = cursor_u32(cur); count && !cur->failed && !ret; count--) {
		struct cursor file = next_file(cur);
		char *format;

		if (!cursor_left(&file))
			continue;
		format = strndup((const char *)file.pos, min(cursor_left(&file), MAX_FORMAT_SIZE));
		ret = format ? apply_format(header, system, format, err) : fail_memory(err);
		free(format);
	}
	return ret;
}

int perf_tracepoints_read(struct perf_header *header, struct cursor data,
			  struct tracedec_error *err)
{
	const void *magic = cursor_take(&data, strlen(TRACING_MAGIC));
	int ret = 0;

	if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
		return 0;
	cursor_string(&data); /* the version */
	cursor_take(&data, 1 + 1 + 4); /* byte order, size of a long, size of a page */
	for (int i = 0; i < 2; i++) { /* header_page and header_event */
		cursor_string(&data);
		next_file(&data);
	}
	for (u32 count = cursor_u32(&data); count && !data.failed; count--)
		next_file(&data); /* ftrace's own events */
	for (u32 count = cursor_u32(&data); count && !data.failed && !ret; count--)
		ret = read_system(header, &data, err);
	return ret;
}
