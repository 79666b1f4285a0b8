/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A timeline says how the events of each series of an aggregate are spread over time. Unlike time
 * buckets it makes no profiles, and its buckets widen as the trace grows, so that its size is bounded.
 */
#ifndef PROFILE_TIMELINE_H
#define PROFILE_TIMELINE_H

#include "base/array.h"
#include "base/table.h"
#include "profile/aggregate.h"

struct timeline_cell {
	u32 series;
	u32 is_span;
	u64 bucket; /* it starts at @origin_ns + @bucket * @width_ns */
	u64 amount; /* the periods of samples, or the nanoseconds of spans */
};

/**
 * struct timeline - it starts zeroed
 * @enabled: set by the caller before the first event
 * @origin_ns: where bucket 0 starts
 * @width_ns: of a bucket: a power of ten, or twice one
 * @first_ns: the earliest time of an event, counted from @origin_ns
 * @last_ns: the latest
 * @span_cells: how many of the cells are of spans
 * @open: the cells, until the timeline is finished
 * @cells: the result, in order of series and bucket
 */
struct timeline {
	bool enabled;
	u64 origin_ns;
	u64 width_ns;
	u64 first_ns;
	u64 last_ns;
	size_t span_cells;
	struct table open;
	ARRAY(struct timeline_cell) cells;
};

/* These return false if memory ran out. The origin is taken with the first event. */
bool timeline_add(struct timeline *timeline, u64 origin_ns, u32 series,
		  const struct tracedec_event *event);
bool timeline_finish(struct timeline *timeline);

void timeline_free(struct timeline *timeline);

/* The cells of one series. */
const struct timeline_cell *timeline_series(const struct timeline *timeline, u32 series,
					    size_t *count);

#endif
