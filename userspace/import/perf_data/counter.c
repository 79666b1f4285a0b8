// SPDX-License-Identifier: GPL-2.0-only
/*
 * From a perf event to a counter: its name, what its periods mean, and its group.
 *
 * On a machine with two kinds of core, perf opens "cycles" once for each kind. Those are one
 * counter to the user, so they form a group.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/strview.h"
#include "import/perf_data/counter.h"

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};

static bool is_software(const struct perf_event *event, u64 config)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == config;
}

bool perf_event_is_dummy(const struct perf_event *event)
{
	return is_software(event, PERF_COUNT_SW_DUMMY);
}

static const char *generic_name(struct arena *arena, const struct perf_event_attr *attr)
{
	const char *modifier = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";
	u32 config = attr->config & PERF_HW_EVENT_MASK;
	char name[64];

	if (attr->type == PERF_TYPE_HARDWARE && config < ARRAY_SIZE(hardware_names))
		snprintf(name, sizeof(name), "%s%s", hardware_names[config], modifier);
	else if (attr->type == PERF_TYPE_SOFTWARE && config < ARRAY_SIZE(software_names))
		snprintf(name, sizeof(name), "%s%s", software_names[config], modifier);
	else if (attr->type == PERF_TYPE_RAW)
		snprintf(name, sizeof(name), "r%" PRIx64 "%s", (u64)attr->config, modifier);
	else
		snprintf(name, sizeof(name), "type%u/config=%#" PRIx64 "/%s", attr->type,
			 (u64)attr->config, modifier);
	return arena_strdup(arena, name);
}

/* "/cycles/P" of "cpu_core/cycles/P", or NULL if the name does not start with a core's PMU. */
static const char *after_core_pmu(const char *name)
{
	static const char *const prefixes[] = { "cpu_", "armv", "apple_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return strchr(name, '/');
	return NULL;
}

static bool same_on_other_core(const struct perf_event *a, const struct perf_event *b)
{
	const char *rest_a = after_core_pmu(a->name), *rest_b = after_core_pmu(b->name);

	if (rest_a && rest_b)
		return !strcmp(rest_a, rest_b) && strcmp(a->name, b->name) != 0;

	/* A generic event has its PMU in the upper half of its config. */
	return (a->attr.type == PERF_TYPE_HARDWARE || a->attr.type == PERF_TYPE_HW_CACHE) &&
	       a->attr.type == b->attr.type && a->attr.config != b->attr.config &&
	       !((a->attr.config ^ b->attr.config) & PERF_HW_EVENT_MASK) &&
	       a->attr.exclude_kernel == b->attr.exclude_kernel &&
	       a->attr.exclude_user == b->attr.exclude_user;
}

static u32 counter_flags(const struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	u32 flags = 0;

	if (is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
	    is_software(event, PERF_COUNT_SW_TASK_CLOCK))
		flags |= COUNTER_CLOCK | COUNTER_TICKS;
	if (attr->type == PERF_TYPE_HARDWARE &&
	    (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES)
		flags |= COUNTER_TICKS;
	if (attr->exclude_kernel)
		flags |= COUNTER_USER_ONLY;
	if (attr->exclude_user)
		flags |= COUNTER_KERNEL_ONLY;
	return flags;
}

int perf_counter_describe(struct perf_header *header, struct perf_event *event,
			  struct counter_record *counter, struct tracedec_error *err)
{
	if (!event->name)
		event->name = generic_name(&header->arena, &event->attr);
	if (!event->name)
		return fail_memory(err);
	*counter = (struct counter_record){
		.id = event->index,
		.group = event->index,
		.flags = counter_flags(event),
		.frequency = event->attr.freq ? event->attr.sample_freq : 0,
		.period = event->attr.freq ? 0 : event->attr.sample_period,
		.name = event->name,
	};
	for (u32 i = 0; i < event->index; i++) {
		const struct perf_event *earlier = header->events.items[i];

		if (earlier->frozen && same_on_other_core(earlier, event)) {
			counter->group = i;
			break;
		}
	}
	return 0;
}
