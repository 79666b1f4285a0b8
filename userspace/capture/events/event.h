/* SPDX-License-Identifier: GPL-2.0-only */
/* From the name of an event to its counters: one, or one for each kind of core. */
#ifndef CAPTURE_EVENTS_EVENT_H
#define CAPTURE_EVENTS_EVENT_H

#include "capture/backend/backend.h"

#define MAX_CORE_PMUS 8
#define EVENT_PMU_DIRECTORY "/sys/bus/event_source/devices"

/**
 * struct event - something to sample
 * @name: as perf spells it, with its modifiers
 * @flags: COUNTER_*
 * @hardware: it needs a PMU
 * @lowered_from: the frequency that was asked for, if the kernel allows only less; else 0
 * @nr_specs: entries in @specs
 * @specs: the counters, whose ids the caller sets
 * @cpus: room for their sets of CPUs
 */
struct event {
	char name[48];
	u32 flags;
	bool hardware;
	u32 lowered_from;
	unsigned int nr_specs;
	struct counter_spec specs[MAX_CORE_PMUS];
	bool cpus[];
};

/* Once in @period events, or if that is 0, @frequency times a second. */
struct event_rate {
	u32 frequency;
	u64 period;
};

/* Parses "NAME[:u|:k]" for a machine whose PMUs are in @pmu_directory. The event is for free(). */
int event_new(const char *text, struct event_rate rate, const char *pmu_directory, u32 nr_cpus,
	      struct event **result, struct tracedec_error *err);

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
