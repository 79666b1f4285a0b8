// SPDX-License-Identifier: GPL-2.0-only
/*
 * A timeline cannot be written as its events arrive. Only the end of the trace tells which counter
 * has the most samples, and what share of its thread's running time a sample has. So the events are
 * kept, and summed into a profile too. The weight that a view gives to an entry of the profile is
 * then divided among the entry's events, so that a timeline has the same totals as the other views.
 */
#include "base/multiply_divide.h"
#include "base/table.h"
#include "output/export/event_log.h"
#include "session/inspect.h"

/* Keyed like an entry of the profile. Both numbers fall as the weight is handed out. */
struct share {
	u64 stack_flags;
	struct tracedec_entry key;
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

/* Events of the same time stay in order of arrival, which is the order of their addresses. */
static int by_time(const void *left, const void *right)
{
	const struct weighted_event *a = left, *b = right;

	return compare(a->event->time_ns, b->event->time_ns) ?: compare(a->event, b->event);
}

static bool list_events(struct event_log *log)
{
	array_for_each(event, &log->accumulator->events) {
		if (event->counter && event->counter->group != log->view.profile->counter)
			continue;
		if (!array_push(&log->events, (struct weighted_event){ .event = event }))
			return false;
	}
	array_sort(&log->events, by_time);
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

static struct share *share_of(const struct table *shares, const struct tracedec_event *event)
{
	struct share wanted = { .stack_flags = event->stack_flags, .key = entry_of_event(event) };

	if (event->activity == TRACEDEC_RUNNING)
		wanted.key.verdict = TRACEDEC_UNCHECKED;
	return table_find(shares, &wanted);
}

static int assign_weights(struct event_log *log, struct tracedec_error *err)
{
	struct table shares = TABLE(struct share, key.verdict);
	const struct view *view = &log->view;
	struct share *share;

	for (size_t i = 0; i < view->profile->nr_entries; i++) {
		const struct tracedec_entry *entry = view->profile->entries[i];

		if (!view->weights[i])
			continue;
		share = table_add(&shares, &(struct share){ .stack_flags = entry->stack_flags,
							    .key = *entry });
		if (!share) {
			table_free(&shares);
			return fail_memory(err);
		}
		share->weight += view->weights[i];
	}
	array_for_each(item, &log->events) {
		share = share_of(&shares, item->event);
		if (share)
			share->parts += parts_of(view, item->event);
	}
	array_for_each(item, &log->events) {
		u64 parts = parts_of(view, item->event);

		share = share_of(&shares, item->event);
		if (!share || !share->parts)
			continue;
		item->weight = multiply_divide(share->weight, parts, share->parts);
		share->weight -= item->weight;
		share->parts -= parts;
	}
	table_free(&shares);
	return 0;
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
	return list_events(log) ? assign_weights(log, err) : fail_memory(err);
}

void event_log_free(struct event_log *log)
{
	view_free(&log->view);
	accumulator_free(log->accumulator);
	array_free(&log->events);
}
