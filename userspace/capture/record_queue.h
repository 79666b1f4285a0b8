/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A round: what one pass over the rings has found, and its merging by time.
 *
 * Each ring adds a run of records that is in order, or nearly so, and the runs are merged.
 */
#ifndef CAPTURE_ROUND_H
#define CAPTURE_ROUND_H

#include "base/arena.h"
#include "base/array.h"
#include "trace/record.h"

/**
 * struct round - records that are waiting to be written. A zeroed one is empty.
 * @limit: records later than this stay in their ring for the next round
 * @records: in the order of their arrival, until round_sort()
 * @arena: what the records point to, unless that lies in a ring
 * @spare: room for round_sort()
 * @runs: likewise
 */
struct round {
	u64 limit;
	ARRAY(struct record) records;
	struct arena arena;
	ARRAY(struct record) spare;
	ARRAY(struct round_run) runs;
};

/* Adds a record that is zero but for these. It moves when another is added. NULL without memory. */
static inline struct record *round_add(struct round *round, enum record_type type, u64 time,
				       u32 cpu, u32 pid, u32 tid)
{
	struct record *record = array_add(&round->records);

	if (likely(record))
		*record = (struct record){
			.type = type, .cpu = cpu, .time = time, .pid = pid, .tid = tid
		};
	return record;
}

/* Adds a record that is of no task, at the round's limit. */
static inline struct record *round_add_own(struct round *round, enum record_type type, u32 cpu)
{
	return round_add(round, type, round->limit, cpu, ID_UNKNOWN, ID_UNKNOWN);
}

/* Adds a RECORD_NOTE at the round's limit. False if memory ran out. */
bool round_note(struct round *round, const char *code, const char *message);

/* Orders the records by time, and those of one time by arrival. False if memory ran out. */
bool round_sort(struct round *round);

/* Forgets the records. */
void round_clear(struct round *round);
void round_free(struct round *round);

#endif
