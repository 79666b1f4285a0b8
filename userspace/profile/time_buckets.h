/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Time buckets: a profile for each interval of a trace, or for each range between two given times.
 *
 * A span is known only when it ends, and it may reach back over any number of buckets, so every
 * bucket stays open until time_buckets_finish().
 */
#ifndef PROFILE_TIME_BUCKETS_H
#define PROFILE_TIME_BUCKETS_H

#include "base/array.h"
#include "base/error.h"
#include "base/table.h"
#include "profile/aggregate.h"

#define MAX_TIME_BUCKETS 2000000
#define MAX_SPAN_SPLITS 30000000 /* each split at a boundary may cost a bucket an entry */

/**
 * struct time_bucket - one finished bucket
 * @index: its number; even intervals count from the start of the trace
 * @start_ns: its lower boundary, which may lie outside the trace
 * @end_ns: its upper boundary, likewise
 * @profile: the sum of the events between the two
 */
struct time_bucket {
	u64 index;
	u64 start_ns;
	u64 end_ns;
	const struct tracedec_profile *profile;
};

/**
 * struct time_buckets - zero it, then set either @interval_ns or @boundaries
 * @interval_ns: the length of even buckets
 * @origin_ns: where the even bucket 0 starts; set it before the first event is added
 * @boundaries: at least two times, in rising order; the array stays the caller's
 * @nr_boundaries: entries in @boundaries
 * @cpus: as for aggregate_new()
 * @open: the aggregate of each bucket, by index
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

/* Fills @buckets->finished. Even buckets cover the range of @whole, and all take its counter. */
int time_buckets_finish(struct time_buckets *buckets, const struct tracedec_profile *whole,
			struct tracedec_error *err);

void time_buckets_free(struct time_buckets *buckets);

#endif
