// SPDX-License-Identifier: GPL-2.0-only
#include "capture/round.h"

/* A stretch of the records that is in order. @time is that of the record at @next. */
struct round_run {
	u64 time;
	size_t next;
	size_t end;
};

bool round_note(struct round *round, const char *code, const char *message)
{
	const char *copy = arena_strdup(&round->arena, message);
	struct record *record = copy ? round_add_own(round, RECORD_NOTE, ID_UNKNOWN) : NULL;

	if (record)
		record->note = (struct note_record){ code, copy };
	return record;
}

static bool run_before(const struct round_run *a, const struct round_run *b)
{
	return a->time != b->time ? a->time < b->time : a->next < b->next;
}

static void sift_down(struct round_run *heap, size_t count, size_t at)
{
	struct round_run run = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && run_before(&heap[child + 1], &heap[child]))
			child++;
		if (!run_before(&heap[child], &run))
			break;
		heap[at] = heap[child];
	}
	heap[at] = run;
}

static bool find_runs(struct round *round)
{
	const struct record *records = round->records.items;
	size_t count = round->records.count;

	round->runs.count = 0;
	for (size_t start = 0, end; start < count; start = end) {
		for (end = start + 1; end < count && records[end].time >= records[end - 1].time;)
			end++;
		if (!array_push(&round->runs,
				((struct round_run){ records[start].time, start, end })))
			return false;
	}
	return true;
}

bool round_sort(struct round *round)
{
	struct record *from = round->records.items, *to;
	size_t capacity = round->records.capacity, count;
	struct round_run *heap;

	if (!find_runs(round))
		return false;
	if (round->runs.count < 2)
		return true;
	if (!array_reserve(&round->spare, round->records.count))
		return false;

	heap = round->runs.items;
	count = round->runs.count;
	for (size_t i = count / 2; i--;)
		sift_down(heap, count, i);
	for (to = round->spare.items; count; sift_down(heap, count, 0)) {
		*to++ = from[heap->next++];
		if (heap->next < heap->end)
			heap->time = from[heap->next].time;
		else
			*heap = heap[--count];
	}

	round->records.items = round->spare.items;
	round->records.capacity = round->spare.capacity;
	round->spare.items = from;
	round->spare.capacity = capacity;
	return true;
}

void round_clear(struct round *round)
{
	round->records.count = 0;
	arena_free(&round->arena);
}

void round_free(struct round *round)
{
	array_free(&round->records);
	array_free(&round->spare);
	array_free(&round->runs);
	arena_free(&round->arena);
}
