/* SPDX-License-Identifier: GPL-2.0-only */
/* Every event of a trace in order of time, each with the weight that it has in a view. */
#ifndef OUTPUT_EXPORT_EVENT_LOG_H
#define OUTPUT_EXPORT_EVENT_LOG_H

#include "base/array.h"
#include "output/view.h"

struct weighed_event {
	struct tracedec_event event;
	u64 weight; /* 0 if it is no part of the view */
	u64 arrival;
};

/* Starts zeroed. Of the samples it has only those of the profile's counter. */
struct event_log {
	ARRAY(struct weighed_event) events;
	struct tracedec_profile *profile;
	struct view view;
};

/* Consumes the session's events. event_log_free() may follow even a failure. */
int event_log_read(struct event_log *event_log, struct tracedec_session *session,
		   const struct tracedec_view_opts *opts, struct tracedec_error *err);
void event_log_free(struct event_log *event_log);

/* The entry that an event is summed in, without its sums. */
struct tracedec_entry entry_of_event(const struct tracedec_event *event);

/* "running", "runnable", "sleeping" or "uninterruptible". */
const char *activity_name(enum tracedec_activity activity);

#endif
