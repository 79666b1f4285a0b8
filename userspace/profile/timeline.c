// SPDX-License-Identifier: GPL-2.0-only
#include "profile/timeline.h"

#define FIRST_WIDTH_NS (10 * NSEC_PER_USEC)
#define MAX_BUCKETS 1000

/* With many threads, buckets also widen to keep the number of cells down, but only this far. */
#define MAX_SPAN_CELLS 1000000
#define MIN_BUCKETS 200

static bool add_cell(struct timeline *timeline, struct timeline_cell cell)
{
	struct timeline_cell *sum = table_add(&timeline->open, &cell);

	if (!sum)
		return false;
	timeline->span_cells += cell.is_span && !sum->amount;
	sum->amount = add_capped(sum->amount, cell.amount);
	return true;
}

/* The widths 1, 2, 10, 20 and so on are round, and each is a multiple of the one before. */
static u64 next_width(u64 width)
{
	u64 digit = width;

	while (digit >= 10)
		digit /= 10;
	return width * (digit == 1 ? 2 : 5);
}

static bool widen(struct timeline *timeline)
{
	u64 factor = next_width(timeline->width_ns) / timeline->width_ns;
	struct table narrow = timeline->open;
	struct timeline_cell *cell;
	bool ok = true;

	timeline->open = TABLE(struct timeline_cell, bucket);
	timeline->width_ns *= factor;
	timeline->span_cells = 0;
	table_for_each(cell, &narrow) {
		cell->bucket /= factor;
		ok = ok && add_cell(timeline, *cell);
	}
	table_free(&narrow);
	return ok;
}

static bool is_too_fine(const struct timeline *timeline)
{
	u64 buckets = (timeline->last_ns - timeline->first_ns) / timeline->width_ns;

	return buckets > (timeline->span_cells > MAX_SPAN_CELLS ? MIN_BUCKETS : MAX_BUCKETS);
}

static bool add_span(struct timeline *timeline, u32 series, u64 start, u64 end)
{
	while (start < end) {
		u64 part = min(end - start, timeline->width_ns - start % timeline->width_ns);

		if (!add_cell(timeline, (struct timeline_cell){ series, true,
								start / timeline->width_ns, part }))
			return false;
		start += part;
	}
	return true;
}

bool timeline_add(struct timeline *timeline, u64 origin_ns, u32 series,
		  const struct tracedec_event *event)
{
	bool is_span = event->activity != TRACEDEC_SAMPLE;
	u64 start, end;

	if (series == NO_SERIES)
		return true;
	if (!timeline->width_ns) {
		timeline->origin_ns = origin_ns;
		timeline->width_ns = FIRST_WIDTH_NS;
		timeline->first_ns = UINT64_MAX;
		timeline->open = TABLE(struct timeline_cell, bucket);
	}
	start = max(event->time_ns, timeline->origin_ns) - timeline->origin_ns;
	end = add_capped(start, is_span ? event->duration_ns : 0);
	timeline->first_ns = min(timeline->first_ns, start);
	timeline->last_ns = max(timeline->last_ns, end);
	while (is_too_fine(timeline)) {
		if (!widen(timeline))
			return false;
	}
	if (is_span)
		return add_span(timeline, series, start, end);
	return add_cell(timeline, (struct timeline_cell){ series, false, start / timeline->width_ns,
							  max(event->period, (u64)1) });
}

static int cell_order(const void *left, const void *right)
{
	const struct timeline_cell *a = left, *b = right;

	return compare(a->series, b->series) ?: compare(a->bucket, b->bucket);
}

bool timeline_finish(struct timeline *timeline)
{
	const struct timeline_cell *cell;

	if (!array_reserve(&timeline->cells, timeline->open.count))
		return false;
	table_for_each(cell, &timeline->open)
		timeline->cells.items[timeline->cells.count++] = *cell;
	table_free(&timeline->open);
	array_sort(&timeline->cells, cell_order);
	return true;
}

void timeline_free(struct timeline *timeline)
{
	table_free(&timeline->open);
	array_free(&timeline->cells);
}

const struct timeline_cell *timeline_series(const struct timeline *timeline, u32 series,
					    size_t *count)
{
	const struct timeline_cell *cells = timeline->cells.items;
	size_t low = 0, high = timeline->cells.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (cells[middle].series < series)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < timeline->cells.count && cells[high].series == series)
		high++;
	*count = high - low;
	return *count ? &cells[low] : NULL;
}
