/* SPDX-License-Identifier: GPL-2.0-only */
/* A binary min-heap for merging runs that are each sorted by time. */
#ifndef BASE_MERGE_H
#define BASE_MERGE_H

#include "base/array.h"

/**
 * struct merge_run - a run that has items left
 * @time: the time of its next item
 * @order: of two runs with the same @time, the one with the lower @order comes first
 * @data: for the caller's use
 */
struct merge_run {
	u64 time;
	u64 order;
	void *data;
};

/* An ARRAY(). Push the runs and call merge_start(); from then on the earliest is at items[0]. */
struct merge {
	struct merge_run *items;
	size_t count;
	size_t capacity;
};

static inline bool merge_run_before(const struct merge_run *a, const struct merge_run *b)
{
	return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static inline void merge_sift_down(struct merge *merge, size_t at)
{
	struct merge_run *heap = merge->items, run = heap[at];
	size_t count = merge->count;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && merge_run_before(&heap[child + 1], &heap[child]))
			child++;
		if (!merge_run_before(&heap[child], &run))
			break;
		heap[at] = heap[child];
	}
	heap[at] = run;
}

static inline void merge_start(struct merge *merge)
{
	for (size_t i = merge->count / 2; i--;)
		merge_sift_down(merge, i);
}

/* The earliest run has moved on to an item at @time. */
static inline void merge_advance(struct merge *merge, u64 time)
{
	merge->items[0].time = time;
	merge_sift_down(merge, 0);
}

/* The earliest run has no items left. */
static inline void merge_pop(struct merge *merge)
{
	merge->items[0] = merge->items[--merge->count];
	merge_sift_down(merge, 0);
}

#endif
