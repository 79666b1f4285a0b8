// SPDX-License-Identifier: GPL-2.0-only
/* SUBSYSTEM:EVENT, a tracepoint of the kernel. */
#include <unistd.h>

#include "base/nearest_names.h"
#include "capture/events/probes.h"
#include "capture/events/tracefs.h"

#define FIELD_LIST_SIZE 600

static bool next_tracepoint(FILE *list, char name[EVENT_NAME_SIZE])
{
	while (fgets(name, EVENT_NAME_SIZE, list)) {
		name[strcspn(name, "\n")] = 0;
		if (strchr(name, ':') && !starts_with(name, OUR_SUBSYSTEM))
			return true;
	}
	return false;
}

static const char *list_fields(const struct tracepoint_format *format, char text[FIELD_LIST_SIZE])
{
	size_t used = 0;

	*text = 0;
	for (unsigned int i = 0; i < format->nr_fields && used < FIELD_LIST_SIZE; i++) {
		if (!starts_with(format->fields[i].name, "__"))
			used += snprintf(text + used, FIELD_LIST_SIZE - used, "%s%s",
					 used ? ", " : "", format->fields[i].name);
	}
	return text;
}

int tracepoint_list(struct event_visitor *visitor,
		    bool (*wants_fields)(struct event_visitor *visitor, const char *name),
		    struct tracedec_error *err)
{
	int tracefs = tracefs_open("list the tracepoints", err), ret = 0;
	char name[EVENT_NAME_SIZE], fields[FIELD_LIST_SIZE];
	struct tracepoint_format format;
	FILE *list;

	if (tracefs < 0)
		return tracefs;
	list = tracefs_read(tracefs, "available_events");
	if (!list)
		ret = fail_errno(err, "cannot list the tracepoints in tracefs: %m; run with sudo");
	while (!ret && next_tracepoint(list, name)) {
		bool detailed = wants_fields && wants_fields(visitor, name) &&
				!tracefs_format(tracefs, name, &format);

		ret = visitor->visit(visitor, name, "tracepoint",
				     detailed ? list_fields(&format, fields) : "");
	}
	if (list)
		fclose(list);
	close(tracefs);
	return ret;
}

/* The subsystem is the part that is most often misremembered, so only the rest is compared. */
static int unknown_tracepoint(int tracefs, const char *wanted, struct tracedec_error *err)
{
	struct nearest_names nearest = { .wanted = strchr(wanted, ':') + 1 };
	FILE *list = tracefs_read(tracefs, "available_events");
	char name[EVENT_NAME_SIZE];

	while (list && next_tracepoint(list, name))
		nearest_names_add_part(&nearest, name, strchr(name, ':') + 1);
	if (list)
		fclose(list);
	return fail(
		err, -EINVAL,
		"unknown event \"%.100s\": this kernel has no such tracepoint%s; \"tracedec list\" shows them all",
		wanted, nearest_names_text(&nearest));
}

static const struct tracepoint_field *find_field(const struct tracepoint_format *format,
						 const struct value_request *value, bool syscall)
{
	/* The first field of a system call is its number. */
	if (syscall && value->argument >= 0 && value->argument + 1U < format->nr_fields)
		return &format->fields[value->argument + 1];
	for (unsigned int i = 0; i < format->nr_fields; i++) {
		if (!strcmp(format->fields[i].name, value->name))
			return &format->fields[i];
	}
	return NULL;
}

static int choose_field(const struct event *event, const struct tracepoint_format *format,
			struct probe_spec *probe, struct tracedec_error *err)
{
	const struct tracepoint_field *field;
	struct value_request value;
	char fields[FIELD_LIST_SIZE];
	int ret = value_parse(event, &value, err);

	if (ret)
		return ret;
	field = find_field(format, &value, starts_with(event->name, "syscalls:sys_enter_"));
	if (!field)
		return fail(err, -EINVAL, "%s has no field \"%s\" that is a number; it has %s",
			    event->name, value.name,
			    *list_fields(format, fields) ? fields : "none");
	probe->value_offset = field->offset;
	probe->value_size = min(field->size, (u8)(value.size ?: field->size));
	/* System calls call every field unsigned, though no size or count has its top bit set. */
	probe->value_signed =
		value.size ? value.is_signed : field->is_signed || probe->kind == PROBE_SYSCALL;
	return 0;
}

int tracepoint_parse(struct event *event, const char *text, const struct event_request *request,
		     struct counter_spec *spec, struct tracedec_error *err)
{
	struct tracepoint_format format;
	char what[EVENT_NAME_SIZE + 8];
	int tracefs, ret;

	if (starts_with(text, "ftrace:"))
		return fail(
			err, -EINVAL,
			"cannot record %s: it is a record of ftrace, not a tracepoint; use kprobe:FUNCTION",
			text);
	snprintf(what, sizeof(what), "record %s", text);
	tracefs = tracefs_open(what, err);
	if (tracefs < 0)
		return tracefs;
	ret = tracefs_format(tracefs, text, &format);
	if (ret == -ENOENT)
		ret = unknown_tracepoint(tracefs, text, err);
	else if (ret)
		ret = fail(err, ret,
			   "cannot %s: its format in tracefs cannot be read: %m; run with sudo",
			   what);
	close(tracefs);
	if (ret)
		return ret;
	spec->attr.type = PERF_TYPE_TRACEPOINT;
	spec->attr.config = format.id;
	spec->probe.kind = starts_with(text, "syscalls:") ? PROBE_SYSCALL : PROBE_TRACEPOINT;
	return *event->value ? choose_field(event, &format, &spec->probe, err) : 0;
}
