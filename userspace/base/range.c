// SPDX-License-Identifier: GPL-2.0-only
#include "base/range.h"

#define RANGES_PER_BUCKET 4
#define DIGIT_BITS 11
#define DIGIT_VALUES (1U << DIGIT_BITS)

/* A range is still found if this many others start inside it: labels in assembly, say. */
#define MAX_NESTED_RANGES 256

bool ranges_add(struct ranges *ranges, u64 start, u64 size, u32 value)
{
	struct range range = { start, min(min(size, UINT64_MAX - start), (u64)UINT32_MAX), value };

	return ranges->count < UINT32_MAX && array_push(ranges, range);
}

void ranges_free(struct ranges *ranges)
{
	free(ranges->items);
	free(ranges->ranks);
	*ranges = (struct ranges){};
}

static void sort_by_digit(const struct ranges *ranges, struct range *to, unsigned int shift)
{
	size_t positions[DIGIT_VALUES] = {};
	size_t total = 0;

	array_for_each(range, ranges)
		positions[(range->start >> shift) % DIGIT_VALUES]++;
	for (unsigned int digit = 0; digit < DIGIT_VALUES; digit++) {
		size_t count = positions[digit];

		positions[digit] = total;
		total += count;
	}
	array_for_each(range, ranges)
		to[positions[(range->start >> shift) % DIGIT_VALUES]++] = *range;
}

static bool build_index(struct ranges *ranges)
{
	u64 first = ranges->items[0].start;
	u64 extent = ranges->items[ranges->count - 1].start - first;
	u32 rank = 0;

	for (ranges->shift = 0; extent >> ranges->shift > ranges->count / RANGES_PER_BUCKET + 1;)
		ranges->shift++;
	ranges->nr_buckets = (extent >> ranges->shift) + 1;
	ranges->ranks = malloc((ranges->nr_buckets + 1) * sizeof(*ranges->ranks));
	for (size_t bucket = 0; ranges->ranks && bucket <= ranges->nr_buckets; bucket++) {
		while (rank < ranges->count &&
		       (ranges->items[rank].start - first) >> ranges->shift < bucket)
			rank++;
		ranges->ranks[bucket] = rank;
	}
	return ranges->ranks;
}

/* A radix sort: on the symbols of a large program qsort() would be most of the time to load it. */
bool ranges_sort(struct ranges *ranges)
{
	struct range *spare;
	u64 varying = 0;

	free(ranges->ranks);
	ranges->ranks = NULL;
	array_for_each(range, ranges)
		varying |= range->start ^ ranges->items[0].start;
	if (!varying)
		return true;
	spare = malloc(ranges->count * sizeof(*spare));
	if (!spare)
		return false;
	for (unsigned int shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
		struct range *sorted = spare;

		sort_by_digit(ranges, sorted, shift);
		spare = ranges->items;
		ranges->items = sorted;
	}
	ranges->capacity = ranges->count;
	free(spare);
	return build_index(ranges);
}

size_t ranges_rank(const struct ranges *ranges, u64 address)
{
	size_t low = 0, high = ranges->count;

	if (ranges->ranks && address >= ranges->items[0].start) {
		u64 bucket = (address - ranges->items[0].start) >> ranges->shift;

		if (bucket >= ranges->nr_buckets)
			return ranges->count;
		low = ranges->ranks[bucket];
		high = ranges->ranks[bucket + 1];
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct range *ranges_find(const struct ranges *ranges, u64 address)
{
	size_t rank = ranges_rank(ranges, address);

	for (size_t back = 1; back <= rank && back <= MAX_NESTED_RANGES; back++) {
		const struct range *range = &ranges->items[rank - back];

		if (address - range->start < range->size)
			return range;
	}
	return NULL;
}
