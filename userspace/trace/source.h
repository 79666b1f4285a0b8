/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A source is a trace of any format, cut into blocks of events that each decode alone.
 *
 * One thread reads: it is handed the side band in order, and between that the blocks, which it
 * passes to workers. Blocks form batches. The events of a batch are merged by time, and a batch is
 * no earlier than the one before it. Where the cuts fall depends on the trace alone, never on the
 * number of workers or on how a pipe delivers its bytes.
 */
#ifndef TRACE_SOURCE_H
#define TRACE_SOURCE_H

#include "trace/record.h"

/**
 * struct block - embedded in the source's own description of some events
 * @last_time: no event in the block is later, or 0 if the format has no side band
 * @ends_batch: this is the last block of its batch; it may have no events
 * @partial_segments: set by a caller of @decode that reads snapshots only through struct memory
 * @unsorted: keep the events in the order in which they come, whatever their times
 */
struct block {
	u64 last_time;
	bool ends_batch;
	bool partial_segments;
	bool unsorted;
};

struct source {
	const struct source_ops *ops;
};

struct source_ops {
	const char *format;

	/*
	 * Puts side-band and asset records into @sink until it has a block. Returns 1 with a
	 * block, 0 at the end, or a negative errno value; -EAGAIN if a live source has nothing yet.
	 * Damage that costs only a part of the trace is a RECORD_NOTE, not an error.
	 */
	int (*read)(struct source *source, struct record_sink *sink, struct block **block,
		    struct tracedec_error *err);

	/*
	 * Puts a block's events into @sink. Runs on any worker, beside read() and other blocks.
	 * *@scratch is that worker's own, NULL at first, and always meets the same @sink.
	 */
	int (*decode)(struct source *source, struct block *block, void **scratch,
		      struct record_sink *sink, struct tracedec_error *err);

	/*
	 * Frees a block, on the reading thread and in the order of reading. Damage that decode()
	 * recorded in the block goes to @sink as notes or losses; @sink is NULL if the session
	 * is closing.
	 */
	int (*release)(struct source *source, struct block *block, struct record_sink *sink,
		       struct tracedec_error *err);

	/* Puts the notes that sum up the whole trace, after the last release(). May be NULL. */
	int (*finish)(struct source *source, struct record_sink *sink, struct tracedec_error *err);

	void (*free_scratch)(void *scratch);
	void (*free)(struct source *source);
};

#endif
