/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Bounding the memory of a live session. Events expire by age and by size. Every few seconds a
 * sweep frees what no retained event, open span, accumulator or living process refers to.
 */
#ifndef SESSION_RETENTION_H
#define SESSION_RETENTION_H

#include "session/session.h"
#include "session/event_window.h"

/* Zero it, then set the first three members. */
struct retention {
	u64 span_ns;
	u64 batch_ns;
	size_t budget; /* for the window and the interned objects together */
	struct event_window window;
	size_t interned_bytes; /* after the last sweep */
	u64 swept; /* the time of the trace then */
	u64 trimmed; /* and when the heap was last trimmed */
};

/* Call it between batches, when the caller of the library holds no event. */
void retention_enforce(struct retention *retention, struct tracedec_session *session);

#endif
