// SPDX-License-Identifier: GPL-2.0-only
#include <malloc.h>

#include "session/retention.h"

/* A sweep empties the workers' caches too, and refilling them costs some milliseconds. */
#define SWEEP_INTERVAL_NS (4 * NSEC_PER_SEC)
#define MIN_BATCHES_PER_SWEEP 16

/*
 * Objects of many sizes and lifetimes fragment the heap, though their total size stays the same.
 * Trimming returns the free pages between them. It is done seldom, since it covers the caller's
 * heap too.
 */
#define TRIM_INTERVAL_NS (20 * NSEC_PER_SEC)

/* This share of the budget is left for objects that are interned between two sweeps. */
#define HEADROOM_SHARE 4

static size_t interned_bytes(const struct tracedec_session *session)
{
	struct intern_stats stats;

	intern_stats(session->shared.interned, &stats);
	return stats.bytes;
}

static void sweep(struct retention *retention, struct tracedec_session *session)
{
	struct accounting *accounting = &session->accounting;
	u64 dead = accounting->status.end_ns - min(accounting->status.end_ns, EXIT_GRACE_NS);

	session_expire(session, dead);
	thread_states_expire(&accounting->thread_states, dead);
	image_store_sweep(session->images);

	pipeline_mark_reachable(session->pipeline);
	thread_states_mark_reachable(&accounting->thread_states);
	coverage_mark_reachable(&accounting->coverage);
	event_window_mark_reachable(&retention->window);
	accumulators_mark_reachable(session->accumulators);
	table_clear(&accounting->event_filter.names);
	intern_sweep(session->shared.interned);
	session->sweeps++;

	retention->interned_bytes = interned_bytes(session);
	retention->swept = accounting->status.end_ns;
	if (retention->swept - retention->trimmed >= TRIM_INTERVAL_NS) {
		retention->trimmed = retention->swept;
		malloc_trim(0);
	}
}

void retention_enforce(struct retention *retention, struct tracedec_session *session)
{
	struct tracedec_status *status = &session->accounting.status;
	struct event_window *window = &retention->window;
	size_t headroom = retention->budget / HEADROOM_SHARE, room = retention->budget - headroom;
	u64 oldest = status->end_ns - min(status->end_ns, retention->span_ns);

	pipeline_pause(session->pipeline);
	event_window_trim(window, oldest, room);
	retention->swept = retention->swept ?: status->end_ns;
	if (status->end_ns - retention->swept >=
		    max(SWEEP_INTERVAL_NS, MIN_BATCHES_PER_SWEEP * retention->batch_ns) ||
	    interned_bytes(session) > retention->interned_bytes + headroom)
		sweep(retention, session);

	/* Dropping events frees their stacks too, but only a sweep tells how many. */
	while (window->bytes + retention->interned_bytes > room) {
		size_t before = window->bytes;

		event_window_trim(window, oldest, before - before / 4);
		if (window->bytes == before)
			break;
		sweep(retention, session);
	}
	status->retained_ns = max(status->start_ns, window->whole_from);
}
