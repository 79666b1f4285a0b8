/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Run-queue delays: the spans in which a thread was runnable, and who had its CPU meanwhile.
 *
 * That CPU is the one from which the thread was preempted, or the one that it got after a wake-up.
 * A delay is known only when it ends, so each CPU's latest runs are kept. All memory is bounded by
 * the number of CPUs and threads.
 */
#ifndef PROFILE_RUN_DELAYS_H
#define PROFILE_RUN_DELAYS_H

#include "base/table.h"
#include "symbolize/decoded_event.h"

#define DELAY_BUCKETS 64
#define MAX_LONGEST_DELAYS 100
#define OCCUPANTS_PER_DELAY 3

/* A thread that had a CPU while others waited for it. NULL is the idle task or one not recorded. */
struct occupant {
	const struct tracedec_thread *thread;
	u64 ns;
};

struct long_delay {
	struct tracedec_event span;
	/* Longest first. Unused ones have no time. */
	struct occupant occupants[OCCUPANTS_PER_DELAY];
};

/**
 * struct run_delays - it is empty when zeroed
 * @count: of delays
 * @total_ns: their sum
 * @buckets: bucket 0 counts those under a microsecond, and bucket N those under 2 to the N
 * @longest: longest first
 * @occupants: each struct occupant over all delays; longest first after run_delays_finish()
 * @has_wakes: the trace has wake-ups, without which only the delays after a preemption show
 * @system_wide: for the view to set: an occupant that is NULL is the idle task
 * @cpus: the latest runs of each CPU
 * @current: the occupants of the delay that is being added
 */
struct run_delays {
	u64 count;
	u64 total_ns;
	u64 buckets[DELAY_BUCKETS];
	ARRAY(struct long_delay) longest;
	struct table occupants;
	bool has_wakes;
	bool system_wide;
	ARRAY(struct cpu_runs) cpus;
	struct table current;
};

void run_delays_free(struct run_delays *delays);

/* Takes every event, before the spans that it ends. These return 0 or -ENOMEM. */
int run_delays_track(struct run_delays *delays, const struct decoded_event *decoded);
int run_delays_add(struct run_delays *delays, const struct tracedec_event *span);

/* Sorts the occupants. Nothing may be added afterwards. */
void run_delays_finish(struct run_delays *delays);

#endif
