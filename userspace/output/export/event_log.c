// SPDX-License-Identifier: GPL-2.0-only
/*
 * A timeline cannot be written as its events arrive: which counter has the most samples, and what
 * share of its thread's running time a sample has, are known only at the end. So the events are kept,
 * and summed into a profile too. The weight that a view gives to each entry of that is then shared
 * out among the entry's events, so that a timeline has the very totals of the other views.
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

static int collect(struct chronicle *chronicle, struct tracedec_session *session,
		   struct tracedec_error *err)
{
	struct tally *tally = tally_new(0, UINT64_MAX, true);
	const struct tracedec_event *event;
	int ret = tally ? 1 : fail_memory(err);

	while (ret > 0 && (ret = tracedec_next(session, &event, err)) > 0) {
		struct weighed_event item = { .event = *event, .arrival = chronicle->events.count };

		if (tally_add(tally, event) || !array_push(&chronicle->events, item))
			ret = fail_memory(err);
	}
	if (ret && ret != -EAGAIN) {
		tally_free(tally);
		return ret;
	}
	chronicle->profile = tally_finish(tally, NULL);
	return chronicle->profile ? 0 : fail_memory(err);
}

static void drop_other_counters(struct chronicle *chronicle)
{
	size_t kept = 0;

	array_for_each(item, &chronicle->events)
		if (!item->event.counter ||
		    item->event.counter->group == chronicle->profile->counter)
			chronicle->events.items[kept++] = *item;
	chronicle->events.count = kept;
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

static int weigh(struct chronicle *chronicle, struct tracedec_error *err)
{
	struct table shares = TABLE(struct share, key.verdict);
	const struct view *view = &chronicle->view;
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
	array_for_each(item, &chronicle->events) {
		share = share_of(&shares, &item->event);
		if (share)
			share->parts += parts_of(view, &item->event);
	}
	array_for_each(item, &chronicle->events) {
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

int chronicle_read(struct chronicle *chronicle, struct tracedec_session *session,
		   const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	int ret = collect(chronicle, session, err) ?:
			  view_init(&chronicle->view, chronicle->profile, opts, err);

	if (ret)
		return ret;
	drop_other_counters(chronicle);
	array_sort(&chronicle->events, by_time);
	return weigh(chronicle, err);
}

void chronicle_free(struct chronicle *chronicle)
{
	view_free(&chronicle->view);
	tracedec_profile_free(chronicle->profile);
	array_free(&chronicle->events);
}
