/* SPDX-License-Identifier: GPL-2.0-only */
/* Every event of a trace in order of time, each with the weight that it has in a view. */
#ifndef OUTPUT_EXPORT_EVENT_LOG_H
#define OUTPUT_EXPORT_EVENT_LOG_H

#include "output/view.h"
#include "profile/accumulator.h"

struct weighted_event {
	const struct tracedec_event *event;
	u64 weight; /* 0 if the event is not part of the view */
};

/* It starts zeroed. The only samples that it holds are those of the profile's counter. */
struct event_log {
	ARRAY(struct weighted_event) events;
	struct accumulator *accumulator; /* owns the events */
	struct view view;
};

/* Consumes the session's events. Call event_log_free() even after a failure. */
int event_log_read(struct event_log *log, struct tracedec_session *session,
		   const struct tracedec_view_opts *opts, struct tracedec_error *err);
void event_log_free(struct event_log *log);

/* The entry that an event is summed in, without its sums. */
struct tracedec_entry entry_of_event(const struct tracedec_event *event);

/* "running", "runnable", "sleeping" or "uninterruptible". */
const char *activity_name(enum tracedec_activity activity);

#endif
