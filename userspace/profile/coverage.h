/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reconciling samples with the scheduler. A target that ran on a CPU should have been sampled
 * there. A long run of targets without any sample is reported, unless a known loss explains it.
 */
#ifndef PROFILE_COVERAGE_H
#define PROFILE_COVERAGE_H

#include "symbolize/decoded_event.h"

/*
 * A target that runs in short bursts may miss samples by chance, and a hypervisor can stall a
 * virtual CPU. An unsampled run must be so long that neither is a likely reason.
 */
#define MIN_UNSAMPLED_NS (450 * NSEC_PER_MSEC)

/* The thread that ran longest without a switch during an unsampled run. */
struct longest_runner {
	u64 ns;
	s32 tid;
	char name[36];
};

struct unsampled_run {
	s32 cpu;
	u64 start;
	u64 end;
	u64 running_ns;
	struct longest_runner longest;
};

struct coverage_totals {
	u64 running_ns;
	u64 sampled_ns;
	u64 intervals; /* between two samples of a thread that ran all the while */
	u64 late_intervals; /* those of 1.5 sampling intervals or more */
	u64 intervals_ns;
};

struct cpu_coverage {
	struct coverage_totals totals;
	struct coverage_totals aged; /* the part of @totals from before the last coverage_age() */
	u64 last_sample_ns; /* 0 after a switch */
	u64 counted; /* running time has been counted up to this time */
	const struct tracedec_thread *thread; /* the target that runs now, or NULL */
	struct unsampled_run open; /* running since the last sample */
};

/* It is empty when zeroed. */
struct coverage {
	u64 interval_ns; /* between samples on a busy CPU; 0 if no counter follows CPU time */
	bool by_timer; /* that counter is a clock, which needs no PMU */
	bool is_partial; /* samples were left out on purpose, or do not give their CPU */
	u64 totals_from; /* the time from which the totals count */
	u64 aged; /* the time of the last coverage_age() */
	ARRAY(struct cpu_coverage) cpus;
	ARRAY(struct unsampled_run) runs; /* in order of their ends */
};

void coverage_free(struct coverage *coverage);

/* From @time on, @cpu runs @thread, or if that is NULL no target. These return 0 or -ENOMEM. */
int coverage_run(struct coverage *coverage, s32 cpu, const struct tracedec_thread *thread,
		 u64 time);
int coverage_sample(struct coverage *coverage, s32 cpu, u64 time, u64 duration_ns);

/* Counts running time up to @time, so that the open runs and the totals are current. */
void coverage_catch_up(struct coverage *coverage, u64 time);

/* Returns whether @run is too long for chance to explain it. */
bool coverage_is_too_long(const struct coverage *coverage, const struct unsampled_run *run);

/* Forgets the unsampled runs that ended before @time. */
void coverage_expire(struct coverage *coverage, u64 time);

/* Takes out of the totals what was counted before the previous call. */
void coverage_age(struct coverage *coverage, u64 now);

void coverage_mark_reachable(const struct coverage *coverage);

#endif
