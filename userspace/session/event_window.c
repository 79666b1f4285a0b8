// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "symbolize/intern_cache.h"
#include "session/event_window.h"

#define PANE_EVENTS 512

/* Panes are all of one size, so that the memory of one that expires serves the next. */
struct pane {
	struct pane *newer;
	u64 base; /* the position of its first event */
	u64 latest; /* end of any event in it */
	struct tracedec_event events[PANE_EVENTS];
};

void window_free(struct window *window)
{
	while (window->oldest) {
		struct pane *pane = window->oldest;

		window->oldest = pane->newer;
		free(pane);
	}
	*window = (struct window){};
}

/* The first time that the event has no part in. */
static u64 end_of(const struct tracedec_event *event)
{
	return event->time_ns + (event->activity == TRACEDEC_SAMPLE ? 1 : event->duration_ns);
}

int window_add(struct window *window, const struct tracedec_event *event)
{
	struct pane *pane = window->newest;

	if (window->end % PANE_EVENTS == 0) {
		pane = malloc(sizeof(*pane));
		if (!pane)
			return -ENOMEM;
		pane->newer = NULL;
		pane->base = window->end;
		pane->latest = 0;
		*(window->oldest ? &window->newest->newer : &window->oldest) = pane;
		window->newest = pane;
		window->bytes += sizeof(*pane);
	}
	pane->events[window->end++ - pane->base] = *event;
	pane->latest = max(pane->latest, end_of(event));
	return 0;
}

const struct tracedec_event *window_read(struct window *window)
{
	struct pane *pane = window->reading ?: window->oldest;

	if (window->read == window->end)
		return NULL;
	while (window->read >= pane->base + PANE_EVENTS)
		pane = pane->newer;
	window->reading = pane;
	return &pane->events[window->read++ - pane->base];
}

void window_trim(struct window *window, u64 time, size_t bytes)
{
	window->whole_from = max(window->whole_from, time);
	while (window->first < window->end) {
		struct pane *pane = window->oldest;
		const struct tracedec_event *event = &pane->events[window->first - pane->base];

		if (end_of(event) > time && (window->bytes <= bytes || !pane->newer))
			break;
		window->whole_from = max(window->whole_from, end_of(event));
		if (window->read == window->first++) {
			window->read++;
			window->unread_samples +=
				event->activity == TRACEDEC_SAMPLE && event->thread;
			window->unread_spans += event->activity != TRACEDEC_SAMPLE;
		}
		if (window->first % PANE_EVENTS)
			continue;
		if (window->reading == pane)
			window->reading = NULL;
		window->oldest = pane->newer;
		window->bytes -= sizeof(*pane);
		free(pane);
	}
}

static const struct tracedec_event *pane_begin(const struct window *window, const struct pane *pane)
{
	return &pane->events[max(window->first, pane->base) - pane->base];
}

static const struct tracedec_event *pane_end(const struct window *window, const struct pane *pane)
{
	return &pane->events[min(window->end - pane->base, (u64)PANE_EVENTS)];
}

int window_sum(const struct window *window, u64 time, struct tally *tally)
{
	for (const struct pane *pane = window->oldest; pane; pane = pane->newer) {
		const struct tracedec_event *event = pane_begin(window, pane);

		for (; pane->latest > time && event < pane_end(window, pane); event++) {
			if (tally_add(tally, event))
				return -ENOMEM;
		}
	}
	return 0;
}

void window_mark(const struct window *window)
{
	for (const struct pane *pane = window->oldest; pane; pane = pane->newer) {
		const struct tracedec_event *event = pane_begin(window, pane);

		for (; event < pane_end(window, pane); event++) {
			mark_thread(event->thread);
			mark_stack(event->stack);
			mark_waker(event->waker);
			mark_region(event->region);
		}
	}
}
