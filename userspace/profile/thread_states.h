/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Thread time: decoded events in time order cut each thread's life into spans of running, runnable and
 * blocked time. The spans of a thread adjoin, so they add up to its life.
 */
#ifndef PROFILE_THREAD_STATES_H
#define PROFILE_THREAD_STATES_H

#include "base/table.h"
#include "profile/coverage.h"

/* Takes spans. Embed one in the consumer's own state. */
struct span_sink {
	int (*put)(struct span_sink *sink, const struct tracedec_event *span);
};

struct schedule {
	struct span_sink *sink;
	struct coverage *coverage;
	bool has_switches; /* until this is set, nothing is known of any thread's time */
	struct table threads;
	ARRAY(s32) on_cpu; /* the tid that each CPU runs, or 0 */
};

void schedule_init(struct schedule *schedule, struct span_sink *sink, struct coverage *coverage);
void schedule_free(struct schedule *schedule);

/* These return 0, -ENOMEM, or what the sink did. */
int schedule_event(struct schedule *schedule, const struct decoded_event *decoded);

/* Shows @sink the spans that are still open, as if they ended at @time. */
int schedule_open_spans(const struct schedule *schedule, u64 time, struct span_sink *sink);

/* Forgets the threads that exited before @time. */
void schedule_expire(struct schedule *schedule, u64 time);

/* Marks what the open spans point to, for intern_sweep(). */
void schedule_mark(const struct schedule *schedule);

#endif
