/* SPDX-License-Identifier: GPL-2.0-only */
/* A profile sums the events of a time range by thread and stack. */
#ifndef TRACEDEC_PROFILE_H
#define TRACEDEC_PROFILE_H

#include <tracedec/session.h>

#ifdef __cplusplus
extern "C" {
#endif

enum tracedec_time {
	TRACEDEC_TIME_CPU, /* samples */
	TRACEDEC_TIME_BLOCKED, /* sleeping and uninterruptible spans */
	TRACEDEC_TIME_WALL, /* all spans; a thread's running time is shared among its samples */
	TRACEDEC_TIME_RUNNABLE, /* spans in which a thread waited for a CPU */
};

/**
 * struct tracedec_entry - the sum of the events that agree in the first six members, @stack_flags and @cpu
 * @thread: never NULL
 * @stack: NULL for time without a stack
 * @waker: who ended the waits, or NULL
 * @region: where the innermost JIT frame of @stack lies, or NULL
 * @activity: enum tracedec_activity; TRACEDEC_RUNNING for running time that has no samples
 * @verdict: enum tracedec_verdict of @stack
 * @count: samples, or spans
 * @period: the sum of the samples' periods
 * @ns: the length of the spans, or the CPU time that the samples stand for
 * @wall_ns: the share of wall time: @ns for a wait, and for samples their part of the thread's
 *	running time by the scheduler
 * @stack_flags: TRACEDEC_STACK_* of @stack
 * @cpu: with TRACEDEC_OPEN_CPUS, where the events happened; otherwise, or if that is not known, -1
 * @value: the sum of the samples' values
 */
struct tracedec_entry {
	const struct tracedec_thread *thread;
	const struct tracedec_stack *stack;
	const struct tracedec_waker *waker;
	const struct tracedec_region *region;
	uint32_t activity;
	uint32_t verdict;
	uint64_t count;
	uint64_t period;
	uint64_t ns;
	uint64_t wall_ns;
	uint32_t stack_flags;
	int32_t cpu;
	uint64_t value;
};

/* A thread's time in each scheduler state. It is there without TRACEDEC_OPEN_SPANS too. */
struct tracedec_thread_time {
	const struct tracedec_thread *thread;
	uint64_t samples;
	uint64_t running_ns;
	uint64_t runnable_ns;
	uint64_t sleeping_ns;
	uint64_t uninterruptible_ns;
	uint64_t last_ns; /* when it was last seen under this name */
};

/**
 * struct tracedec_profile - a summed time range; lists are in order of first appearance
 * @start_ns: the start of the range, on the clock of the trace
 * @end_ns: its end
 * @expired_ns: how much of the requested range a live session had already dropped
 * @counter: the group of counters whose samples are summed: the one with the most or, if all
 *	are probes, the first; NULL if none
 * @mixed: nonzero if more than one counter of that group has samples, so that entries must be
 *	weighted by &tracedec_entry.ns, not by their counts or periods
 * @samples: samples of @counter, without those of idle CPUs
 * @idle: samples of idle CPUs
 * @verdicts: @samples by enum tracedec_verdict
 * @entries: samples, and with TRACEDEC_OPEN_SPANS also spans
 * @nr_entries: entries in @entries
 * @threads: every thread that has a sample or a span in the range
 * @nr_threads: entries in @threads
 * @gaps: how many of @samples have a stack with a gap
 * @periods_vary: nonzero if the samples have unequal periods, so that shares must be taken from
 *	&tracedec_entry.period, not from the counts
 * @others: a profile of each other event that has samples in the range. They hold only samples, have
 *	no @others themselves, and are freed with this one.
 * @nr_others: entries in @others
 */
struct tracedec_profile {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t expired_ns;
	const struct tracedec_counter *counter;
	uint64_t mixed;
	uint64_t samples;
	uint64_t idle;
	uint64_t verdicts[TRACEDEC_NR_VERDICTS];
	const struct tracedec_entry *const *entries;
	size_t nr_entries;
	const struct tracedec_thread_time *const *threads;
	size_t nr_threads;
	uint64_t gaps;
	uint64_t periods_vary;
	const struct tracedec_profile *const *others;
	size_t nr_others;
};

/**
 * tracedec_profile() - sum a time range
 * @session: the session
 * @start_ns: the start of the range on the clock of the trace; 0 for all that there is
 * @end_ns: its end, which is not part of it; 0 for all that there is
 * @profile: set on success; free it before the session is closed
 * @err: the failure, or NULL
 *
 * A span that crosses an end of the range counts for the part inside. In a file this consumes the
 * events up to the end of the trace. A live session answers from what it retains, any number of
 * times, and tracedec_next() still delivers every event.
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_profile(struct tracedec_session *session, uint64_t start_ns, uint64_t end_ns,
		     struct tracedec_profile **profile, struct tracedec_error *err);

/**
 * tracedec_profile_free() - free a profile
 * @profile: the profile, or NULL
 */
void tracedec_profile_free(struct tracedec_profile *profile);

#ifdef __cplusplus
}
#endif

#endif
