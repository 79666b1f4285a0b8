/* SPDX-License-Identifier: GPL-2.0-only */
/* From the name of an event to its counters: one, or one for each kind of core. */
#ifndef CAPTURE_EVENTS_EVENT_H
#define CAPTURE_EVENTS_EVENT_H

#include "capture/backend/backend.h"

#define MAX_CORE_PMUS 8
#define EVENT_NAME_SIZE 512
#define EVENT_PMU_DIRECTORY "/sys/bus/event_source/devices"

/**
 * struct event - something to sample
 * @name: as the user spelled it, with its modifiers
 * @value: what a probe stores with each hit, as the user spelled it; or ""
 * @warning: what its counts will lack, or ""
 * @flags: COUNTER_*
 * @hardware: it needs a PMU
 * @lowered_from: the frequency that was asked for, if the kernel allows only less; else 0
 * @group: the id of the counter that its counters count as one with, which the caller sets
 * @definition: of a kprobe or uprobe, or NULL
 * @sites: room for those of its probe
 * @nr_specs: entries in @specs
 * @specs: the counters, whose ids the caller sets
 * @cpus: room for their sets of CPUs
 */
struct event {
	char name[EVENT_NAME_SIZE];
	char value[80];
	struct tracedec_error warning;
	u32 flags;
	bool hardware;
	u32 lowered_from;
	u32 group;
	struct dynamic_event *definition;
	struct probe_site sites[MAX_PROBE_SITES];
	unsigned int nr_specs;
	struct counter_spec specs[MAX_CORE_PMUS];
	bool cpus[];
};

/* Once in @period events, or if that is 0, @frequency times a second. */
struct event_rate {
	u32 frequency;
	u64 period;
};

/* Whose files the name of a file in a probe means. Either member may be empty. */
struct probe_scope {
	const char *command;
	const u32 *pids;
	size_t nr_pids;
};

/**
 * struct event_request - an event as the user gave it
 * @name: in any of the forms that the manual lists
 * @value: what to store with each hit, or NULL
 * @rate: zeros if none was given. A probe then takes every hit.
 * @usual_rate: the rate of any other event then
 * @scope: for a uprobe
 * @pmu_directory: EVENT_PMU_DIRECTORY
 * @nr_cpus: one more than the highest possible CPU
 */
struct event_request {
	const char *name;
	const char *value;
	struct event_rate rate;
	struct event_rate usual_rate;
	struct probe_scope scope;
	const char *pmu_directory;
	u32 nr_cpus;
};

/* A kprobe or uprobe is defined in the kernel from here until event_free(), but is not attached. */
int event_new(const struct event_request *request, struct event **result,
	      struct tracedec_error *err);
void event_free(struct event *event);

static inline bool event_is_probe(const struct event *event)
{
	return event->flags & COUNTER_PROBE;
}

/* Takes the name of an event that can be given to -e, and a few words on it. Nonzero stops a list. */
struct event_visitor {
	int (*visit)(struct event_visitor *visitor, const char *name, const char *kind,
		     const char *detail);
};

/* Lists perf's generic events that this machine has. */
int event_list_generic(struct event_visitor *visitor);

/* Leaves the event only on the CPUs in @set, which must outlive it. */
void event_restrict_cpus(struct event *event, const bool *set, u32 nr_cpus);

/* Formats the error @code to open an event. */
int event_explain(const struct event *event, int code, struct tracedec_error *err);

enum pmu_state {
	PMU_COUNTS,
	PMU_ABSENT, /* cycles cannot be opened */
	PMU_FORBIDDEN, /* no perf event can */
	PMU_TAKEN, /* pinned events hold every counter */
	PMU_STOPPED, /* the counter is ours, and stands still */
};

/* Counts the calling thread's cycles for a moment. */
enum pmu_state event_probe_pmu(void);

#endif
