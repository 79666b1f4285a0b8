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

static u64 time_of(const struct event_log *log, u32 index)
{
	return event_store_at(&log->accumulator->events, index)->time_ns;
}

/* Few events arrive late, and only those are copied to @late. qsort() would copy them all. */
static void merge_sort(const struct event_log *log, u32 *indices, size_t count, u32 *late)
{
	size_t half = count / 2, nr_late = 0;

	if (count < 2)
		return;
	merge_sort(log, indices, half, late);
	merge_sort(log, indices + half, count - half, late);
	for (size_t i = half;
	     i < count && time_of(log, indices[i]) < time_of(log, indices[half - 1]); i++)
		late[nr_late++] = indices[i];
	while (nr_late) {
		u32 *to = &indices[half + nr_late - 1];

		if (half && time_of(log, indices[half - 1]) > time_of(log, late[nr_late - 1]))
			*to = indices[--half];
		else
			*to = late[--nr_late];
	}
}

bool event_log_sort(const struct event_log *log, u32 *indices, size_t count)
{
	u32 *late = reallocarray(NULL, count / 2 + 1, sizeof(*late));

	if (!late)
		return false;
	merge_sort(log, indices, count, late);
	free(late);
	return true;
}

static bool list_events(struct event_log *log)
{
	if (!array_reserve(&log->by_time, event_log_end(log)))
		return false;
	for (u32 i = 0; i < event_log_end(log); i++) {
		const struct tracedec_event event = event_log_at(log, i);

		if (event_log_holds(log, &event))
			log->by_time.items[log->by_time.count++] = i;
	}
	return event_log_sort(log, log->by_time.items, log->by_time.count);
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
