/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The records that one pass over the rings has found, merged by time before they are written.
 *
 * Each ring adds a run of records that is in order, or nearly so, and the runs are merged.
 */
#ifndef CAPTURE_RECORD_QUEUE_H
#define CAPTURE_RECORD_QUEUE_H

#include "base/arena.h"
#include "base/array.h"
#include "base/merge.h"
#include "trace/record.h"

/**
 * struct record_queue - records that are waiting to be written. A zeroed one is empty.
 * @limit: records later than this stay in their ring for the next drain
 * @records: in the order of their arrival, until record_queue_sort()
 * @arena: what the records point to, unless that lies in a ring
 * @spare: room for record_queue_sort()
 * @runs: likewise
 */
struct record_queue {
	u64 limit;
	ARRAY(struct record) records;
	struct arena arena;
	ARRAY(struct record) spare;
	struct merge runs;
};

/* Adds a record whose other fields are zero. It moves when another is added. NULL without memory. */
static inline struct record *record_queue_add(struct record_queue *queue, enum record_type type,
					      u64 time, u32 cpu, u32 pid, u32 tid)
{
	struct record *record = array_add(&queue->records);

	if (likely(record))
		*record = (struct record){
			.type = type, .cpu = cpu, .time = time, .pid = pid, .tid = tid
		};
	return record;
}

/* Adds a record that is of no task, at the queue's limit. */
static inline struct record *record_queue_add_global(struct record_queue *queue,
						     enum record_type type, u32 cpu)
{
	return record_queue_add(queue, type, queue->limit, cpu, ID_UNKNOWN, ID_UNKNOWN);
}

/* Adds a RECORD_NOTE at the queue's limit. False if memory ran out. */
bool record_queue_note(struct record_queue *queue, const char *code, const char *message);

/* Orders the records by time, and those of one time by arrival. False if memory ran out. */
bool record_queue_sort(struct record_queue *queue);

/* Forgets the records. */
void record_queue_clear(struct record_queue *queue);
void record_queue_free(struct record_queue *queue);

#endif
