/* SPDX-License-Identifier: GPL-2.0-only */
/* Address ranges that are gathered, sorted once, and then searched from any thread. */
#ifndef BASE_RANGE_H
#define BASE_RANGE_H

#include "base/array.h"

struct range {
	u64 start;
	u32 size;
	u32 value; /* the owner's */
};

/* An ARRAY(), and a directory that spares a search most of its cache misses. */
struct ranges {
	struct range *items;
	size_t count;
	size_t capacity;
	u32 *ranks; /* how many start before each step of 1 << @shift from the first */
	size_t nr_steps;
	unsigned int shift;
};

void ranges_free(struct ranges *ranges);

bool ranges_add(struct ranges *ranges, u64 start, u64 size, u32 value);

/* Orders them by start, and keeps the order of equal ones. False if memory ran out. */
bool ranges_sort(struct ranges *ranges);

/* How many start at or before @address. */
size_t ranges_rank(const struct ranges *ranges, u64 address);

/* Of those that hold @address, the one that starts last; or NULL. */
const struct range *ranges_find(const struct ranges *ranges, u64 address);

#endif
