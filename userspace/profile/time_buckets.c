// SPDX-License-Identifier: GPL-2.0-only
#include "profile/time_buckets.h"

struct open_bucket {
	u64 index;
	struct aggregate *aggregate;
};

/* Returns the time at which bucket @index starts and the one before it ends. */
static u64 boundary(const struct time_buckets *buckets, u64 index)
{
	u64 time;

	if (!buckets->interval_ns)
		return buckets->boundaries[index];
	if (__builtin_mul_overflow(index, buckets->interval_ns, &time) ||
	    __builtin_add_overflow(time, buckets->origin_ns, &time))
		return UINT64_MAX;
	return time;
}

/* Returns the index of the bucket that holds @time, or of the nearest bucket. */
static u64 index_at(const struct time_buckets *buckets, u64 time)
{
	u64 low = 0, high = buckets->nr_boundaries - 1;

	if (buckets->interval_ns)
		return (max(time, buckets->origin_ns) - buckets->origin_ns) / buckets->interval_ns;
	while (high - low > 1) {
		u64 middle = low + (high - low) / 2;

		if (boundary(buckets, middle) <= time)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static int fail_over_limit(struct time_buckets *buckets, struct tracedec_error *err)
{
	buckets->over_limit = true;
	return fail(err, -E2BIG, "the time buckets are too short for so long a trace");
}

static struct aggregate *aggregate_at(struct time_buckets *buckets, u64 index)
{
	struct open_bucket *bucket;

	if (!buckets->open.entry_size)
		buckets->open = TABLE(struct open_bucket, index);
	bucket = table_add(&buckets->open, &index);
	if (bucket && !bucket->aggregate)
		bucket->aggregate =
			aggregate_new(boundary(buckets, index), boundary(buckets, index + 1), true,
				      buckets->cpus);
	return bucket ? bucket->aggregate : NULL;
}

int time_buckets_add(struct time_buckets *buckets, const struct tracedec_event *event,
		     struct tracedec_error *err)
{
	u64 length = event->activity == TRACEDEC_SAMPLE ? 1 : max(event->duration_ns, (u64)1);
	u64 first = index_at(buckets, event->time_ns);
	u64 last = max(first, index_at(buckets, event->time_ns + length - 1));
	const struct open_bucket *oldest = buckets->open.count ? table_at(&buckets->open, 0) : NULL;

	if (last - first > MAX_TIME_BUCKETS || buckets->open.count > MAX_TIME_BUCKETS ||
	    (oldest && first > oldest->index + MAX_TIME_BUCKETS))
		return fail_over_limit(buckets, err);
	buckets->splits += last - first;
	if (buckets->splits > MAX_SPAN_SPLITS)
		return fail_over_limit(buckets, err);
	for (u64 i = 0; i <= last - first; i++) {
		struct aggregate *aggregate = aggregate_at(buckets, first + i);

		if (!aggregate || aggregate_add(aggregate, event))
			return fail_memory(err);
	}
	return 0;
}

int time_buckets_finish(struct time_buckets *buckets, const struct tracedec_profile *whole,
			struct tracedec_error *err)
{
	u64 first = 0, last = buckets->nr_boundaries - 2;
	const struct open_bucket *open;

	if (buckets->interval_ns) {
		first = index_at(buckets, whole->start_ns);
		last = index_at(buckets, max(whole->end_ns, whole->start_ns + 1) - 1);
		table_for_each(open, &buckets->open)
			last = max(last, open->index);
	}
	if (last - first >= MAX_TIME_BUCKETS)
		return fail_over_limit(buckets, err);
	for (u64 i = 0; i <= last - first; i++) {
		struct aggregate *aggregate = aggregate_at(buckets, first + i);
		const struct time_bucket bucket = {
			.index = first + i,
			.start_ns = boundary(buckets, first + i),
			.end_ns = boundary(buckets, first + i + 1),
			.profile = aggregate ? aggregate_finish(aggregate, whole->counter) : NULL,
		};

		if (!bucket.profile || !array_push(&buckets->finished, bucket))
			return fail_memory(err);
	}
	return 0;
}

void time_buckets_free(struct time_buckets *buckets)
{
	const struct open_bucket *open;

	table_for_each(open, &buckets->open)
		aggregate_free(open->aggregate);
	table_free(&buckets->open);
	array_free(&buckets->finished);
}
