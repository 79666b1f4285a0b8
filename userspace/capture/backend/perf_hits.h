/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Exact totals for a probe on the perf back end.
 *
 * A sample takes the room of a whole snapshot, and perf drops all of it if that room is lacking. So a
 * second event writes each hit without a stack into rings of its own, which hold far more of them.
 * A hit that has come with its stack cancels one there that has the same thread and value. What remains are the hits that lost their stacks.
 */
#ifndef CAPTURE_BACKEND_PERF_HITS_H
#define CAPTURE_BACKEND_PERF_HITS_H

#include "base/table.h"
#include "capture/backend/perf_rings.h"

/**
 * struct perf_hits_cpu - the hits of one CPU
 * @last: the latest hit of the second event, whose duplicate may not have been written yet; if it has a type
 * @without_stacks: how many hits were left over
 */
struct perf_hits_cpu {
	struct record last;
	u64 without_stacks;
};

/**
 * struct perf_hits - a zeroed one may be closed
 * @spec: the probe, or NULL if there is no second event
 * @rings: of the second event
 * @with_stacks: the hits that have yet to cancel their duplicates
 * @cpus: what is known of each
 * @start: the two events are enabled one after the other, and hits before this time are left out
 * @end: likewise, or 0 while they run
 * @excluded_pid: the process whose hits are left out
 * @in_pid_namespace: a task with the ids of an idle CPU is outside it
 */
struct perf_hits {
	const struct counter_spec *spec;
	struct perf_rings rings;
	struct table with_stacks;
	struct perf_hits_cpu *cpus;
	u64 start;
	u64 end;
	u32 excluded_pid;
	bool in_pid_namespace;
};

/* For any probe of @config. It gets the second event only if it takes every hit. */
int perf_hits_open(struct perf_hits *hits, const struct capture_config *config,
		   struct tracedec_error *err);
void perf_hits_close(struct perf_hits *hits);

/* The attributes of a probe, without those for a stack. */
struct perf_event_attr perf_hits_attr(const struct counter_spec *spec);

bool perf_hits_wanted(const struct perf_hits *hits, const struct perf_origin *origin);

/* Sets the period and value of a hit that has come with its stack. False if memory ran out. */
bool perf_hits_take(struct perf_hits *hits, const struct counter_spec *spec,
		    const struct perf_sample *sample, struct record *record);

/* Adds the hits that are left over. The samples with stacks must have been drained first. */
int perf_hits_drain(struct perf_hits *hits, struct record_queue *queue, struct tracedec_error *err);

#endif
