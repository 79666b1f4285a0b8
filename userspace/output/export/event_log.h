/* SPDX-License-Identifier: GPL-2.0-only */
/* Every event of a trace in order of time, each with the weight that it has in a view. */
#ifndef OUTPUT_EXPORT_EVENT_LOG_H
#define OUTPUT_EXPORT_EVENT_LOG_H

#include "output/view.h"
#include "profile/accumulator.h"

/* It starts zeroed. The only samples that it holds are those of the profile's counter. */
struct event_log {
	ARRAY(u32) by_time; /* indices for event_log_at() */
	struct accumulator *accumulator; /* owns the events */
	struct view view;
};

/* Consumes the session's events. Call event_log_free() even after a failure. */
int event_log_read(struct event_log *log, struct tracedec_session *session,
		   const struct tracedec_view_opts *opts, struct tracedec_error *err);
void event_log_free(struct event_log *log);

/* The period of the event is its weight, which is 0 if it is not part of the view. */
static inline struct tracedec_event event_log_at(const struct event_log *log, u32 index)
{
	return event_store_get(&log->accumulator->events, index);
}

/* The indices below this one are in order of arrival, and include the samples of other counters. */
static inline u32 event_log_end(const struct event_log *log)
{
	return log->accumulator->events.count;
}

static inline bool event_log_holds(const struct event_log *log, const struct tracedec_event *event)
{
	return !event->counter || event->counter->group == log->view.profile->counter;
}

/* Sorts by time. Events of the same time keep their order. Returns false if memory ran out. */
bool event_log_sort(const struct event_log *log, u32 *indices, size_t count);

/* The entry that an event is summed in, without its sums. */
struct tracedec_entry entry_of_event(const struct tracedec_event *event);

/* "running", "runnable", "sleeping" or "uninterruptible". */
const char *activity_name(enum tracedec_activity activity);

#endif
