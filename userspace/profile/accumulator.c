// SPDX-License-Identifier: GPL-2.0-only
#include "profile/accumulator.h"
#include "symbolize/intern_cache.h"

struct accumulator *accumulator_new(void)
{
	return calloc(1, sizeof(struct accumulator));
}

void accumulator_begin(struct accumulator *accumulator, struct aggregate *whole,
		       struct accumulator **list)
{
	accumulator->whole = whole;
	accumulator->next = *list;
	accumulator->link = list;
	if (accumulator->next)
		accumulator->next->link = &accumulator->next;
	*list = accumulator;
}

static void unpin(struct accumulator *accumulator)
{
	if (accumulator->link)
		*accumulator->link = accumulator->next;
	if (accumulator->next)
		accumulator->next->link = accumulator->link;
	accumulator->next = NULL;
	accumulator->link = NULL;
}

void accumulators_unpin(struct accumulator **list)
{
	while (*list)
		unpin(*list);
}

void accumulator_free(struct accumulator *accumulator)
{
	if (!accumulator)
		return;
	unpin(accumulator);
	aggregate_free(accumulator->whole);
	time_buckets_free(&accumulator->buckets);
	timeline_free(&accumulator->timeline);
	event_store_free(&accumulator->events);
	free(accumulator);
}

int accumulator_add(struct accumulator *accumulator, const struct tracedec_event *event,
		    struct tracedec_error *err)
{
	if (aggregate_add(accumulator->whole, event) ||
	    (accumulator->keep_events && !event_store_add(&accumulator->events, event)))
		return fail_memory(err);
	if (accumulator->timeline.enabled &&
	    !timeline_add(&accumulator->timeline, accumulator->buckets.origin_ns,
			  aggregate_series_of_event(accumulator->whole, event), event))
		return fail_memory(err);
	if (!time_buckets_enabled(&accumulator->buckets))
		return 0;
	return time_buckets_add(&accumulator->buckets, event, err);
}

int accumulator_finish(struct accumulator *accumulator, const struct tracedec_counter *counter,
		       u64 start, u64 end, struct tracedec_error *err)
{
	const struct tracedec_profile *profile = aggregate_finish(accumulator->whole, counter);

	if (!profile)
		return fail_memory(err);
	aggregate_set_range(accumulator->whole, start, end);
	accumulator->profile = *profile;
	if (!timeline_finish(&accumulator->timeline))
		return fail_memory(err);
	if (!time_buckets_enabled(&accumulator->buckets))
		return 0;
	return time_buckets_finish(&accumulator->buckets, &accumulator->profile, err);
}

/* The buckets need no marks of their own, since the whole holds every event that they hold. */
void accumulators_mark_reachable(const struct accumulator *list)
{
	for (; list; list = list->next) {
		aggregate_mark_reachable(list->whole);
		event_store_mark_reachable(&list->events);
	}
}
