/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reconciling samples with the scheduler. A target that ran on a CPU should have been sampled
 * there; a stretch of running without any sample is a gap, and something has to explain it.
 */
#ifndef PROFILE_COVERAGE_H
#define PROFILE_COVERAGE_H

#include "symbolize/decoded_event.h"

/*
 * A target that runs in short bursts is sampled by chance, and a virtual CPU can be held up. A gap
 * must be so long that neither is a likely cause.
 */
#define MIN_GAP_NS (450 * NSEC_PER_MSEC)

/* The thread that ran longest at a stretch in a gap. */
struct witness {
	u64 ns;
	s32 tid;
	char name[36];
};

struct gap {
	s32 cpu;
	u64 start;
	u64 end;
	u64 running_ns;
	struct witness witness;
};

struct cpu_coverage {
	u64 running_ns;
	u64 sampled_ns;
	u64 counted; /* up to when running has been counted */
	const struct tracedec_thread *thread; /* the target that runs now, or NULL */
	struct gap open; /* running since the last sample */
};

/* A zeroed one is empty. */
struct coverage {
	u64 interval_ns; /* between samples on a busy CPU; 0 if no counter follows CPU time */
	bool by_timer; /* that counter is a clock, which needs no PMU */
	ARRAY(struct cpu_coverage) cpus;
	ARRAY(struct gap) gaps; /* in order of their ends */
};

void coverage_free(struct coverage *coverage);

/* From @time on, @cpu runs @thread, or if that is NULL no target. These return 0 or -ENOMEM. */
int coverage_run(struct coverage *coverage, s32 cpu, const struct tracedec_thread *thread,
		 u64 time);
int coverage_sample(struct coverage *coverage, s32 cpu, u64 time, u64 duration_ns);

/* Counts running up to @time, so that the open gaps and the totals are current. */
void coverage_catch_up(struct coverage *coverage, u64 time);

/* Did targets run too long in @gap for chance to explain it? */
bool coverage_is_gap(const struct coverage *coverage, const struct gap *gap);

void coverage_mark(const struct coverage *coverage);

#endif
