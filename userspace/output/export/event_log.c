// SPDX-License-Identifier: GPL-2.0-only
/*
 * A process table cannot be written as its events arrive: which counter has the most samples, and what
 * share of its thread's running time a sample has, are known only at the end. So the events are kept,
 * and summed into a profile too. The weight that a view gives to each entry of that is then shared
 * out among the entry's events, so that a process table has the very totals of the other views.
 */
#include "base/table.h"
#include "output/export/event_log.h"
#include "profile/aggregate.h"

/* Keyed like an entry of the profile. Both numbers fall as the weight is handed out. */
struct share {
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
	};
}

static int collect(struct event_log *event_log, struct tracedec_session *session,
		   struct tracedec_error *err)
{
	struct aggregate *aggregate = aggregate_new(0, UINT64_MAX, true);
	const struct tracedec_event *event;
	int ret = aggregate ? 1 : fail_memory(err);

	while (ret > 0 && (ret = tracedec_next(session, &event, err)) > 0) {
		struct weighed_event item = { .event = *event, .arrival = event_log->events.count };

		if (aggregate_add(aggregate, event) || !array_push(&event_log->events, item))
			ret = fail_memory(err);
	}
	if (ret && ret != -EAGAIN) {
		aggregate_free(aggregate);
		return ret;
	}
	event_log->profile = aggregate_finish(aggregate, NULL);
	return event_log->profile ? 0 : fail_memory(err);
}

static void drop_other_counters(struct event_log *event_log)
{
	size_t kept = 0;

	array_for_each(item, &event_log->events)
		if (!item->event.counter ||
		    item->event.counter->group == event_log->profile->counter)
			event_log->events.items[kept++] = *item;
	event_log->events.count = kept;
}

static int by_time(const void *left, const void *right)
{
	const struct weighed_event *a = left, *b = right;

	return compare(a->event.time_ns, b->event.time_ns) ?: compare(a->arrival, b->arrival);
}

/* What an event has added to its entry's weight, in any unit. */
static u64 parts_of(const struct view *view, const struct tracedec_event *event)
{
	if (!event->counter || view->profile->mixed)
		return event->duration_ns;
	if (view->opts.time != TRACEDEC_TIME_CPU)
		return event->duration_ns ?: 1;
	return view->opts.weight == TRACEDEC_WEIGHT_PERIOD ? event->period : 1;
}

static struct share *share_of(const struct table *shares, const struct tracedec_event *event)
{
	struct tracedec_entry key = entry_of_event(event);

	if (event->activity == TRACEDEC_RUNNING)
		key.verdict = TRACEDEC_UNCHECKED;
	return table_find(shares, &key);
}

static int weigh(struct event_log *event_log, struct tracedec_error *err)
{
	struct table shares = TABLE(struct share, key.verdict);
	const struct view *view = &event_log->view;
	struct share *share;

	for (size_t i = 0; i < view->profile->nr_entries; i++) {
		if (!view->weights[i])
			continue;
		share = table_add(&shares, view->profile->entries[i]);
		if (!share) {
			table_free(&shares);
			return fail_memory(err);
		}
		share->weight = view->weights[i];
	}
	array_for_each(item, &event_log->events) {
		share = share_of(&shares, &item->event);
		if (share)
			share->parts += parts_of(view, &item->event);
	}
	array_for_each(item, &event_log->events) {
		u64 parts = parts_of(view, &item->event);

		share = share_of(&shares, &item->event);
		if (!share || !share->parts)
			continue;
		item->weight = (unsigned __int128)share->weight * parts / share->parts;
		share->weight -= item->weight;
		share->parts -= parts;
	}
	table_free(&shares);
	return 0;
}

int event_log_read(struct event_log *event_log, struct tracedec_session *session,
		   const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	int ret = collect(event_log, session, err) ?:
			  view_init(&event_log->view, event_log->profile, opts, err);

	if (ret)
		return ret;
	drop_other_counters(event_log);
	array_sort(&event_log->events, by_time);
	return weigh(event_log, err);
}

void event_log_free(struct event_log *event_log)
{
	view_free(&event_log->view);
	tracedec_profile_free(event_log->profile);
	array_free(&event_log->events);
}
