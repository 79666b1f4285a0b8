// SPDX-License-Identifier: GPL-2.0-only
#include "session/event_window.h"

#define BLOCK_EVENTS 512

/* All blocks have one size, so that a new block can reuse the memory of an expired one. */
struct event_block {
	struct event_block *newer;
	u64 base; /* the position of its first event */
	u64 latest; /* end of any event in it */
	struct tracedec_event events[BLOCK_EVENTS];
};

void event_window_free(struct event_window *window)
{
	while (window->oldest) {
		struct event_block *block = window->oldest;

		window->oldest = block->newer;
		free(block);
	}
	*window = (struct event_window){};
}

/* Returns the first time after the event. */
static u64 end_of(const struct tracedec_event *event)
{
	return event->time_ns + (event->activity == TRACEDEC_SAMPLE ? 1 : event->duration_ns);
}

int event_window_add(struct event_window *window, const struct tracedec_event *event)
{
	struct event_block *block = window->newest;

	if (window->end % BLOCK_EVENTS == 0) {
		block = malloc(sizeof(*block));
		if (!block)
			return -ENOMEM;
		block->newer = NULL;
		block->base = window->end;
		block->latest = 0;
		*(window->oldest ? &window->newest->newer : &window->oldest) = block;
		window->newest = block;
		window->bytes += sizeof(*block);
	}
	block->events[window->end++ - block->base] = *event;
	block->latest = max(block->latest, end_of(event));
	return 0;
}

const struct tracedec_event *event_window_read(struct event_window *window)
{
	struct event_block *block = window->reading ?: window->oldest;

	if (window->read == window->end)
		return NULL;
	while (window->read >= block->base + BLOCK_EVENTS)
		block = block->newer;
	window->reading = block;
	return &block->events[window->read++ - block->base];
}

void event_window_trim(struct event_window *window, u64 time, size_t bytes)
{
	window->whole_from = max(window->whole_from, time);
	while (window->first < window->end) {
		struct event_block *block = window->oldest;
		const struct tracedec_event *event = &block->events[window->first - block->base];

		if (end_of(event) > time && (window->bytes <= bytes || !block->newer))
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
		if (window->reading == block)
			window->reading = NULL;
		window->oldest = block->newer;
		window->bytes -= sizeof(*block);
		free(block);
	}
}

static const struct tracedec_event *block_begin(const struct event_window *window,
						const struct event_block *block)
{
	return &block->events[max(window->first, block->base) - block->base];
}

static const struct tracedec_event *block_end(const struct event_window *window,
					      const struct event_block *block)
{
	return &block->events[min(window->end - block->base, (u64)BLOCK_EVENTS)];
}

int event_window_accumulate(const struct event_window *window, u64 time,
			    struct accumulator *accumulator, struct tracedec_error *err)
{
	int ret = 0;

	for (const struct event_block *block = window->oldest; block; block = block->newer) {
		const struct tracedec_event *event = block_begin(window, block);

		for (; !ret && block->latest > time && event < block_end(window, block); event++)
			ret = accumulator_add(accumulator, event, err);
	}
	return ret;
}

void event_window_mark_reachable(const struct event_window *window)
{
	for (const struct event_block *block = window->oldest; block; block = block->newer) {
		const struct tracedec_event *event = block_begin(window, block);

		for (; event < block_end(window, block); event++)
			event_mark_reachable(event);
	}
}
