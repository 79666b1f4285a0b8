/* SPDX-License-Identifier: GPL-2.0-only */
/* Address ranges that are gathered, sorted once, and then searched from any thread. */
#ifndef BASE_RANGE_H
#define BASE_RANGE_H

#include "base/array.h"

struct range {
	u64 start;
	u32 size;
	u32 value; /* for the caller's use */
};

/* An ARRAY() with an index by address, which saves a search most of its cache misses. */
struct ranges {
	struct range *items;
	size_t count;
	size_t capacity;
	u32 *ranks; /* for each bucket of 1 << @shift bytes, how many ranges start before it */
	size_t nr_buckets;
	unsigned int shift;
};

void ranges_free(struct ranges *ranges);

bool ranges_add(struct ranges *ranges, u64 start, u64 size, u32 value);

/* Sorts by start address. The sort is stable. Returns false if memory ran out. */
bool ranges_sort(struct ranges *ranges);

/* Returns the number of ranges that start at or before @address. */
size_t ranges_rank(const struct ranges *ranges, u64 address);

/* Returns the innermost range that contains @address, or NULL. */
const struct range *ranges_find(const struct ranges *ranges, u64 address);

#endif
