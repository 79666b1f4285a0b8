/* SPDX-License-Identifier: GPL-2.0-only */
/* Putting perf's records in order of time. */
#ifndef IMPORT_PERF_DATA_ORDER_H
#define IMPORT_PERF_DATA_ORDER_H

#include "import/perf_data/header.h"

struct perf_item {
	u64 time;
	u64 number; /* its place in the file, which breaks ties */
	struct perf_event *event;
	struct perf_record record;
	struct perf_chunk *chunk; /* holds the record's body */
	struct deferred_chain
		*deferred; /* the user frames of a sample that has a cookie, or NULL */
};

/* A zeroed one is empty. */
struct perf_order {
	ARRAY(struct perf_item) queue;
	size_t taken; /* items before this have left the queue */
	size_t ready; /* items before this are in their final order */
	size_t bytes;
	u64 count;
	u64 latest;
	u64 round_latest;
	u64 floor; /* the time of the last item that is ready */
};

/* Queues an item and takes a reference to its chunk. No item may be ready. False if memory ran out. */
bool perf_order_add(struct perf_order *order, struct perf_item item);

void perf_order_end_round(struct perf_order *order);
void perf_order_end_file(struct perf_order *order);

/* The next item that is ready, or NULL. The caller must drop the reference to its chunk. */
const struct perf_item *perf_order_take(struct perf_order *order);

void perf_order_free(struct perf_order *order);

#endif
