/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading the snapshots that the stream has stepped over.
 *
 * perf copies a stack until its room is full, past the root and on into whatever is mapped there. A
 * thread's root stays in its place, so a snapshot is read only as far up as the earlier walks of
 * its thread have gone, and the rest if this walk asks for it. The walk sees no difference.
 */
#ifndef IMPORT_PERF_DATA_SNAPSHOT_H
#define IMPORT_PERF_DATA_SNAPSHOT_H

#include "import/perf_data/order.h"
#include "perf/stack.h"

#define MAX_SNAPSHOT_WORDS (64 * KIB / sizeof(u64))
#define NR_WALK_ENDS 1024

/**
 * struct snapshot_reader - a worker's state
 * @status: 0, 1 if the file ends within the sample's snapshot, or a negative errno value
 * @file: holds the snapshot, or is NULL if the record does
 * @offset: of the snapshot in @file
 * @err: takes the message of a failed read
 * @segment: the snapshot, if it is read in part
 * @partial: how much of @segment is there
 * @walk_end: the entry of @walk_ends for the sample's thread
 * @walk_ends: by thread ID, the address that walks have stayed below
 * @words: the snapshot, after one word for perf_stack_parse() to look back
 */
struct snapshot_reader {
	int status;
	const struct perf_file *file;
	u64 offset;
	struct tracedec_error *err;
	const struct segment *segment;
	struct partial_segment partial;
	u64 *walk_end;
	u64 walk_ends[NR_WALK_ENDS];
	u64 words[1 + MAX_SNAPSHOT_WORDS];
};

void snapshot_reader_init(struct snapshot_reader *reader);

/* If the snapshot is still in the file, points @sample to the place where it will be. */
void snapshot_begin(struct snapshot_reader *reader, const struct perf_item *item,
		    struct perf_sample *sample, struct tracedec_error *err);

/* Gives the segment of @stack, which was parsed from @sample, its bytes at an aligned address. */
void snapshot_read(struct snapshot_reader *reader, const struct perf_sample *sample,
		   struct perf_stack *stack, bool in_part);

#endif
