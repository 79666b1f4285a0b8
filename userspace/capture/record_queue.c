// SPDX-License-Identifier: GPL-2.0-only
#include "capture/record_queue.h"

bool record_queue_note(struct record_queue *queue, const char *code, const char *message)
{
	const char *copy = arena_strdup(&queue->arena, message);
	struct record *record =
		copy ? record_queue_add_global(queue, RECORD_NOTE, ID_UNKNOWN) : NULL;

	if (record)
		record->note = (struct note_record){ code, copy };
	return record;
}

/* The order of a run is the index of its next record, and its data points past its last. */
static bool find_runs(struct record_queue *queue)
{
	struct record *records = queue->records.items;
	size_t count = queue->records.count;

	queue->runs.count = 0;
	for (size_t start = 0, end; start < count; start = end) {
		for (end = start + 1; end < count && records[end].time >= records[end - 1].time;)
			end++;
		if (!array_push(&queue->runs,
				((struct merge_run){ records[start].time, start, &records[end] })))
			return false;
	}
	return true;
}

bool record_queue_sort(struct record_queue *queue)
{
	struct record *from = queue->records.items, *to;
	size_t capacity = queue->records.capacity;

	if (!find_runs(queue))
		return false;
	if (queue->runs.count < 2)
		return true;
	if (!array_reserve(&queue->spare, queue->records.count))
		return false;

	merge_start(&queue->runs);
	for (to = queue->spare.items; queue->runs.count; to++) {
		struct merge_run *run = queue->runs.items;

		*to = from[run->order++];
		if (&from[run->order] != run->data)
			merge_advance(&queue->runs, from[run->order].time);
		else
			merge_pop(&queue->runs);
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
