/* SPDX-License-Identifier: GPL-2.0-only */
/* The events that a live session retains: a queue that grows at one end and expires at the other. */
#ifndef SESSION_EVENT_WINDOW_H
#define SESSION_EVENT_WINDOW_H

#include "profile/accumulator.h"

/* It is empty when zeroed. Positions count all the events that it has ever held. */
struct event_window {
	struct event_block *oldest;
	struct event_block *newest;
	struct event_block *reading; /* the block that was read last, or NULL */
	u64 first;
	u64 read;
	u64 end;
	size_t bytes;
	u64 whole_from; /* no event that ends after this time has been dropped */
	u64 unread_samples; /* dropped before event_window_read() came to them */
	u64 unread_spans;
};

void event_window_free(struct event_window *window);

/* Returns 0 or -ENOMEM. */
int event_window_add(struct event_window *window, const struct tracedec_event *event);

/* The oldest event that has not been read yet, or NULL. */
const struct tracedec_event *event_window_read(struct event_window *window);

/* Drops the oldest events while they ended before @time, or take more than @bytes. */
void event_window_trim(struct event_window *window, u64 time, size_t bytes);

/* Adds the events that end after @time, and perhaps some older ones, to @accumulator. */
int event_window_accumulate(const struct event_window *window, u64 time,
			    struct accumulator *accumulator, struct tracedec_error *err);

/* Marks what the events point to, for intern_sweep(). */
void event_window_mark_reachable(const struct event_window *window);

#endif
