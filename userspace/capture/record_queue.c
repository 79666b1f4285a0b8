// SPDX-License-Identifier: GPL-2.0-only
#include "capture/record_queue.h"

/* A stretch of the records that is in order. @time is that of the record at @next. */
struct record_run {
	u64 time;
	size_t next;
	size_t end;
};

bool record_queue_note(struct record_queue *queue, const char *code, const char *message)
{
	const char *copy = arena_strdup(&queue->arena, message);
	struct record *record =
		copy ? record_queue_add_global(queue, RECORD_NOTE, ID_UNKNOWN) : NULL;

	if (record)
		record->note = (struct note_record){ code, copy };
	return record;
}

static bool run_before(const struct record_run *a, const struct record_run *b)
{
	return a->time != b->time ? a->time < b->time : a->next < b->next;
}

static void sift_down(struct record_run *heap, size_t count, size_t at)
{
	struct record_run run = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && run_before(&heap[child + 1], &heap[child]))
			child++;
		if (!run_before(&heap[child], &run))
			break;
		heap[at] = heap[child];
	}
	heap[at] = run;
}

static bool find_runs(struct record_queue *queue)
{
	const struct record *records = queue->records.items;
	size_t count = queue->records.count;

	queue->runs.count = 0;
	for (size_t start = 0, end; start < count; start = end) {
		for (end = start + 1; end < count && records[end].time >= records[end - 1].time;)
			end++;
		if (!array_push(&queue->runs,
				((struct record_run){ records[start].time, start, end })))
			return false;
	}
	return true;
}

bool record_queue_sort(struct record_queue *queue)
{
	struct record *from = queue->records.items, *to;
	size_t capacity = queue->records.capacity, count;
	struct record_run *heap;

	if (!find_runs(queue))
		return false;
	if (queue->runs.count < 2)
		return true;
	if (!array_reserve(&queue->spare, queue->records.count))
		return false;

	heap = queue->runs.items;
	count = queue->runs.count;
	for (size_t i = count / 2; i--;)
		sift_down(heap, count, i);
	for (to = queue->spare.items; count; sift_down(heap, count, 0)) {
		*to++ = from[heap->next++];
		if (heap->next < heap->end)
			heap->time = from[heap->next].time;
		else
			*heap = heap[--count];
	}

	queue->records.items = queue->spare.items;
	queue->records.capacity = queue->spare.capacity;
	queue->spare.items = from;
	queue->spare.capacity = capacity;
	return true;
}

void record_queue_clear(struct record_queue *queue)
{
	queue->records.count = 0;
	arena_free(&queue->arena);
}

void record_queue_free(struct record_queue *queue)
{
	array_free(&queue->records);
	array_free(&queue->spare);
	array_free(&queue->runs);
	arena_free(&queue->arena);
}
