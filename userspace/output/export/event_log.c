// SPDX-License-Identifier: GPL-2.0-only
/*
 * A timeline cannot be written as its events arrive. Only the end of the trace tells which counter
 * has the most samples, and what share of its thread's running time a sample has. So the events are
 * kept, and summed into a profile too. The weight that a view gives to an entry of the profile is
 * then divided among the entry's events, so that a timeline has the same totals as the other views.
 */
#include "base/multiply_divide.h"
#include "output/export/event_log.h"
#include "session/inspect.h"

/* Of one series of the profile. Both numbers fall as the weight is handed out. */
struct share {
	u64 weight;
	u64 parts;
};

const char *activity_name(enum tracedec_activity activity)
{
	static const char *const names[] = {
		[TRACEDEC_SAMPLE] = "running",
		[TRACEDEC_RUNNING] = "running",
		[TRACEDEC_RUNNABLE] = "runnable",
		[TRACEDEC_SLEEPING] = "sleeping",
		[TRACEDEC_UNINTERRUPTIBLE] = "uninterruptible",
	};

	return names[activity];
}

struct tracedec_entry entry_of_event(const struct tracedec_event *event)
{
	return (struct tracedec_entry){
		.thread = event->thread,
		.stack = event->stack,
		.waker = event->waker,
		.region = event->region,
		.activity = event->activity,
		.verdict = event->verdict,
		.stack_flags = event->stack_flags,
	};
}

/* Events of the same time stay in order of arrival. */
static int by_time(const void *left, const void *right, void *arg)
{
	const struct event_store *store = arg;
	u32 a = *(const u32 *)left, b = *(const u32 *)right;

	return compare(event_store_at(store, a)->time_ns, event_store_at(store, b)->time_ns) ?:
		       compare(a, b);
}

static bool list_events(struct event_log *log)
{
	struct event_store *store = &log->accumulator->events;

	if (!array_reserve(&log->by_time, store->count))
		return false;
	for (u32 i = 0; i < store->count; i++) {
		const struct tracedec_counter *counter = event_store_get(store, i).counter;

		if (!counter || counter->group == log->view.profile->counter)
			log->by_time.items[log->by_time.count++] = i;
	}
	if (log->by_time.count)
		qsort_r(log->by_time.items, log->by_time.count, sizeof(u32), by_time, store);
	return true;
}

/* What an event has added to its entry's weight, in any unit. */
static u64 parts_of(const struct view *view, const struct tracedec_event *event)
{
	if (!event->counter || view->profile->mixed)
		return event->duration_ns;
	if (view->opts.time != TRACEDEC_TIME_CPU)
		return event->duration_ns ?: 1;
	if (view->opts.weight == TRACEDEC_WEIGHT_VALUE)
		return event->value;
	return view_weighs_by_period(view) ? event->period : 1ULL + event->merged;
}

/* Returns the shares by series, or NULL if memory ran out. */
static struct share *sum_shares(const struct event_log *log)
{
	const struct aggregate *whole = log->accumulator->whole;
	const struct view *view = &log->view;
	struct share *shares = calloc(aggregate_nr_series(whole) + 1, sizeof(*shares));

	if (!shares)
		return NULL;
	for (size_t i = 0; i < view->profile->nr_entries; i++)
		shares[aggregate_series_of_entry(whole, view->profile->entries[i])].weight +=
			view->weights[i];
	array_for_each(index, &log->by_time) {
		const struct tracedec_event event = event_log_at(log, *index);
		u32 series = aggregate_series_of_event(whole, &event);

		if (series != NO_SERIES)
			shares[series].parts += parts_of(view, &event);
	}
	return shares;
}

static u64 take_share(struct share *share, u64 parts)
{
	u64 weight = share->parts ? multiply_divide(share->weight, parts, share->parts) : 0;

	share->weight -= weight;
	share->parts -= parts;
	return weight;
}

/* Replaces the period of each event with its weight. Returns false if memory ran out. */
static bool assign_weights(struct event_log *log)
{
	struct accumulator *accumulator = log->accumulator;
	struct share *shares = sum_shares(log);
	bool ok = shares;

	for (size_t i = 0; ok && i < log->by_time.count; i++) {
		struct tracedec_event event = event_log_at(log, log->by_time.items[i]);
		u32 series = aggregate_series_of_event(accumulator->whole, &event);
		u64 parts = parts_of(&log->view, &event);

		event.period = series == NO_SERIES ? 0 : take_share(&shares[series], parts);
		ok = event_store_replace(&accumulator->events, log->by_time.items[i], &event);
	}
	free(shares);
	return ok;
}

int event_log_read(struct event_log *log, struct tracedec_session *session,
		   const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	int ret;

	log->accumulator = accumulator_new();
	if (!log->accumulator)
		return fail_memory(err);
	log->accumulator->keep_events = true;
	ret = session_accumulate(session, log->accumulator, err);
	ret = ret ?: view_init(&log->view, &log->accumulator->profile, opts, err);
	if (ret)
		return ret;
	return list_events(log) && assign_weights(log) ? 0 : fail_memory(err);
}

void event_log_free(struct event_log *log)
{
	view_free(&log->view);
	accumulator_free(log->accumulator);
	array_free(&log->by_time);
}
