/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Time buckets: a profile for each interval of a trace, or for each range between two given times.
 *
 * A span is known only when it ends, and it may reach back over any number of buckets, so every
 * bucket stays open to the end. Such a span is kept once, and the buckets that it crosses hold only
 * its number. So the profile of a bucket is made on request, and the caller holds a few at a time.
 */
#ifndef PROFILE_TIME_BUCKETS_H
#define PROFILE_TIME_BUCKETS_H

#include "base/array.h"
#include "base/error.h"
#include "base/table.h"
#include "profile/aggregate.h"
#include "profile/event_store.h"

#define MAX_TIME_BUCKETS 2000000
#define MAX_SPAN_SPLITS 30000000 /* each split at a boundary costs a bucket four bytes */

/**
 * struct time_bucket - one bucket
 * @index: its number; even intervals count from the start of the trace
 * @start_ns: its lower boundary, which may lie outside the trace
 * @end_ns: its upper boundary, likewise
 */
struct time_bucket {
	u64 index;
	u64 start_ns;
	u64 end_ns;
};

/**
 * struct time_buckets - zero it, then set either @interval_ns or @boundaries
 * @interval_ns: the length of even buckets
 * @origin_ns: where the even bucket 0 starts; set it before the first event is added
 * @boundaries: at least two times, in rising order; the array stays the caller's
 * @nr_boundaries: entries in @boundaries
 * @cpus: as for aggregate_new()
 * @open: what each bucket has so far, by index
 * @crossing: the spans that cross a boundary, and any event that came after one that crossed its end
 * @highest_crossed: the highest boundary that a span has crossed
 * @splits: how often a span was split at a boundary
 * @over_limit: set when there were too many buckets or too many splits
 * @finished: the result, in order of time and without holes
 */
struct time_buckets {
	u64 interval_ns;
	u64 origin_ns;
	const u64 *boundaries;
	size_t nr_boundaries;
	bool cpus;
	struct table open;
	struct event_store crossing;
	u64 highest_crossed;
	u64 splits;
	bool over_limit;
	ARRAY(struct time_bucket) finished;
};

static inline bool time_buckets_enabled(const struct time_buckets *buckets)
{
	return buckets->interval_ns || buckets->nr_boundaries;
}

/* Adds an event to each bucket that it overlaps. Returns 0, -ENOMEM, or -E2BIG at a limit. */
int time_buckets_add(struct time_buckets *buckets, const struct tracedec_event *event,
		     struct tracedec_error *err);

/* Fills @buckets->finished. Even buckets cover the range of @whole. */
int time_buckets_finish(struct time_buckets *buckets, const struct tracedec_profile *whole,
			struct tracedec_error *err);

/* Returns the sum of the events in a bucket, for the caller to finish and free, or NULL without memory. */
struct aggregate *time_buckets_sum(const struct time_buckets *buckets, u64 index);

void time_buckets_free(struct time_buckets *buckets);

#endif
