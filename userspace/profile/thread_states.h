/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Thread states: the decoded events, in time order, cut each thread's life into spans of running,
 * runnable and blocked time. The spans of a thread adjoin, so they add up to its life.
 */
#ifndef PROFILE_THREAD_STATES_H
#define PROFILE_THREAD_STATES_H

#include "base/table.h"
#include "profile/coverage.h"

/* Takes spans. Embed one in the consumer's own state. */
struct span_sink {
	int (*put)(struct span_sink *sink, const struct tracedec_event *span);
};

struct thread_states {
	struct span_sink *sink;
	struct coverage *coverage;
	bool has_switches; /* until this is set, nothing is known of any thread's time */
	bool only_targets; /* no switch or wake-up names a thread that was not recorded */
	bool lacks_switch_ins; /* so a thread may have been waiting until its first event */
	u64 start; /* of the trace */
	struct table threads;
	ARRAY(s32) on_cpu; /* the tid that each CPU runs, or 0 */
};

void thread_states_init(struct thread_states *states, struct span_sink *sink,
			struct coverage *coverage);
void thread_states_free(struct thread_states *states);

/* These return 0, -ENOMEM, or the error of the sink. */
int thread_states_add(struct thread_states *states, const struct decoded_event *decoded);

/* Gives @sink the spans that are still open, as if they ended at @time. */
int thread_states_open_spans(const struct thread_states *states, u64 time, struct span_sink *sink);

/* Forgets the threads that exited before @time. */
void thread_states_expire(struct thread_states *states, u64 time);

/* Marks what the open spans point to, for intern_sweep(). */
void thread_states_mark_reachable(const struct thread_states *states);

#endif
