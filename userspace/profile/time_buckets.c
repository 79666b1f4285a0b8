// SPDX-License-Identifier: GPL-2.0-only
#include "profile/time_buckets.h"

struct open_bucket {
	u64 index;
	struct aggregate *aggregate; /* of the events that end in it, or NULL */
	ARRAY(u32) crossing; /* indices into &time_buckets.crossing */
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

static struct open_bucket *bucket_at(struct time_buckets *buckets, u64 index)
{
	if (!buckets->open.entry_size)
		buckets->open = TABLE(struct open_bucket, index);
	return table_add(&buckets->open, &index);
}

static struct aggregate *new_aggregate(const struct time_buckets *buckets, u64 index)
{
	return aggregate_new(boundary(buckets, index), boundary(buckets, index + 1), true,
			     buckets->cpus);
}

static bool add_to_aggregate(struct time_buckets *buckets, u64 index,
			     const struct tracedec_event *event)
{
	struct open_bucket *bucket = bucket_at(buckets, index);

	if (!bucket)
		return false;
	bucket->aggregate = bucket->aggregate ?: new_aggregate(buckets, index);
	return bucket->aggregate && !aggregate_add(bucket->aggregate, event);
}

/* Lists the event in the buckets from @first to before @end. */
static bool add_crossing(struct time_buckets *buckets, u64 first, u64 end,
			 const struct tracedec_event *event)
{
	u32 number = buckets->crossing.count;

	if (first != end && !event_store_add(&buckets->crossing, event))
		return false;
	for (u64 index = first; index != end; index++) {
		struct open_bucket *bucket = bucket_at(buckets, index);

		if (!bucket || !array_push(&bucket->crossing, number))
			return false;
	}
	return true;
}

/* A profile is in order of first appearance, so a bucket's list must come after all of its aggregate. */
static bool add_to_range(struct time_buckets *buckets, u64 first, u64 last,
			 const struct tracedec_event *event)
{
	if (last < buckets->highest_crossed)
		return add_crossing(buckets, first, last + 1, event);
	if (first < last)
		buckets->highest_crossed = last;
	return add_crossing(buckets, first, last, event) && add_to_aggregate(buckets, last, event);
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
	return add_to_range(buckets, first, last, event) ? 0 : fail_memory(err);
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
		const struct time_bucket bucket = {
			.index = first + i,
			.start_ns = boundary(buckets, first + i),
			.end_ns = boundary(buckets, first + i + 1),
		};

		if (!array_push(&buckets->finished, bucket))
			return fail_memory(err);
	}
	return 0;
}

struct aggregate *time_buckets_sum(const struct time_buckets *buckets, u64 index)
{
	const struct open_bucket *bucket = table_find(&buckets->open, &index);
	struct aggregate *sum = bucket && bucket->aggregate ? aggregate_copy(bucket->aggregate) :
							      new_aggregate(buckets, index);

	for (size_t i = 0; sum && bucket && i < bucket->crossing.count; i++) {
		const struct tracedec_event event =
			event_store_get(&buckets->crossing, bucket->crossing.items[i]);

		if (aggregate_add(sum, &event)) {
			aggregate_free(sum);
			return NULL;
		}
	}
	return sum;
}

void time_buckets_free(struct time_buckets *buckets)
{
	struct open_bucket *open;

	table_for_each(open, &buckets->open) {
		aggregate_free(open->aggregate);
		array_free(&open->crossing);
	}
	event_store_free(&buckets->crossing);
	table_free(&buckets->open);
	array_free(&buckets->finished);
}
