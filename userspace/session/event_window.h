/* SPDX-License-Identifier: GPL-2.0-only */
/* The events that a live session retains: a queue that grows at one end and expires at the other. */
#ifndef SESSION_EVENT_WINDOW_H
#define SESSION_EVENT_WINDOW_H

#include "profile/aggregate.h"

/* A zeroed one is empty. Positions count all the events that it has ever held. */
struct window {
	struct pane *oldest;
	struct pane *newest;
	struct pane *reading; /* holds position @read, unless that starts a pane; or NULL */
	u64 first;
	u64 read;
	u64 end;
	size_t bytes;
	u64 whole_from; /* nothing has been dropped that reaches this time */
	u64 unread_samples; /* dropped before window_read() came to them */
	u64 unread_spans;
};

void window_free(struct window *window);

/* Returns 0 or -ENOMEM. */
int window_add(struct window *window, const struct tracedec_event *event);

/* The oldest event that has not been read yet, or NULL. */
const struct tracedec_event *window_read(struct window *window);

/* Drops the oldest events while they ended before @time, or take more than @bytes. */
void window_trim(struct window *window, u64 time, size_t bytes);

/* Adds the events that end after @time to @tally. Returns 0 or -ENOMEM. */
int window_sum(const struct window *window, u64 time, struct tally *tally);

/* Marks what the events point to, for intern_sweep(). */
void window_mark(const struct window *window);

#endif
