// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "symbolize/intern_cache.h"
#include "session/event_window.h"

#define BLOCK_EVENTS 512

/* Panes are all of one size, so that the memory of one that expires serves the next. */
struct event_block {
	struct event_block *newer;
	u64 base; /* the position of its first event */
	u64 latest; /* end of any event in it */
	struct tracedec_event events[BLOCK_EVENTS];
};

void event_window_free(struct event_window *window)
{
	while (window->oldest) {
		struct event_block *event_block = window->oldest;

		window->oldest = event_block->newer;
		free(event_block);
	}
	*window = (struct event_window){};
}

/* The first time that the event has no part in. */
static u64 end_of(const struct tracedec_event *event)
{
	return event->time_ns + (event->activity == TRACEDEC_SAMPLE ? 1 : event->duration_ns);
}

int event_window_add(struct event_window *window, const struct tracedec_event *event)
{
	struct event_block *event_block = window->newest;

	if (window->end % BLOCK_EVENTS == 0) {
		event_block = malloc(sizeof(*event_block));
		if (!event_block)
			return -ENOMEM;
		event_block->newer = NULL;
		event_block->base = window->end;
		event_block->latest = 0;
		*(window->oldest ? &window->newest->newer : &window->oldest) = event_block;
		window->newest = event_block;
		window->bytes += sizeof(*event_block);
	}
	event_block->events[window->end++ - event_block->base] = *event;
	event_block->latest = max(event_block->latest, end_of(event));
	return 0;
}

const struct tracedec_event *event_window_read(struct event_window *window)
{
	struct event_block *event_block = window->reading ?: window->oldest;

	if (window->read == window->end)
		return NULL;
	while (window->read >= event_block->base + BLOCK_EVENTS)
		event_block = event_block->newer;
	window->reading = event_block;
	return &event_block->events[window->read++ - event_block->base];
}

void event_window_trim(struct event_window *window, u64 time, size_t bytes)
{
	window->whole_from = max(window->whole_from, time);
	while (window->first < window->end) {
		struct event_block *event_block = window->oldest;
		const struct tracedec_event *event =
			&event_block->events[window->first - event_block->base];

		if (end_of(event) > time && (window->bytes <= bytes || !event_block->newer))
			break;
		window->whole_from = max(window->whole_from, end_of(event));
		if (window->read == window->first++) {
			window->read++;
			window->unread_samples +=
				event->activity == TRACEDEC_SAMPLE && event->thread;
			window->unread_spans += event->activity != TRACEDEC_SAMPLE;
		}
		if (window->first % BLOCK_EVENTS)
			continue;
		if (window->reading == event_block)
			window->reading = NULL;
		window->oldest = event_block->newer;
		window->bytes -= sizeof(*event_block);
		free(event_block);
	}
}

static const struct tracedec_event *block_begin(const struct event_window *window,
						const struct event_block *event_block)
{
	return &event_block->events[max(window->first, event_block->base) - event_block->base];
}

static const struct tracedec_event *block_end(const struct event_window *window,
					      const struct event_block *event_block)
{
	return &event_block->events[min(window->end - event_block->base, (u64)BLOCK_EVENTS)];
}

int event_window_sum(const struct event_window *window, u64 time, struct aggregate *aggregate)
{
	for (const struct event_block *event_block = window->oldest; event_block;
	     event_block = event_block->newer) {
		const struct tracedec_event *event = block_begin(window, event_block);

		for (; event_block->latest > time && event < block_end(window, event_block);
		     event++) {
			if (aggregate_add(aggregate, event))
				return -ENOMEM;
		}
	}
	return 0;
}

void event_window_mark(const struct event_window *window)
{
	for (const struct event_block *event_block = window->oldest; event_block;
	     event_block = event_block->newer) {
		const struct tracedec_event *event = block_begin(window, event_block);

		for (; event < block_end(window, event_block); event++) {
			mark_thread(event->thread);
			mark_stack(event->stack);
			mark_waker(event->waker);
			mark_region(event->region);
		}
	}
}
