/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The pipeline reads a source a little ahead, has workers turn its blocks into decoded events, and
 * delivers those in time order. The calling thread is the reader, and decodes too while it waits.
 */
#ifndef SESSION_PIPELINE_H
#define SESSION_PIPELINE_H

#include "base/pool.h"
#include "symbolize/resolver.h"
#include "trace/source.h"

struct pipeline;

/* @side_band gets the source's other records, as they are read. Returns NULL if memory ran out. */
struct pipeline *pipeline_new(struct source *source, const struct decoding *shared,
			      struct record_sink *side_band);
void pipeline_free(struct pipeline *pipeline);

/*
 * Returns 1 with the next event, 0 at the end of the trace, or a negative errno value. A batch ends
 * with an event of the type RECORD_END, whose time the trace has reached.
 */
int pipeline_next(struct pipeline *pipeline, const struct decoded_event **decoded,
		  struct tracedec_error *err);

/* Returns the inspector's data for the event that was delivered last. */
const void *pipeline_inspection(const struct pipeline *pipeline);

/* Decodes the record of that event again. */
int pipeline_revisit(struct pipeline *pipeline, struct tracedec_error *err);

/* For @side_band: puts a thread's birth, change or exit among the decoded events. */
int pipeline_add_side_band(struct pipeline *pipeline, const struct record *record, u64 time);

/* The latest time of the blocks that have been read. */
u64 pipeline_horizon(const struct pipeline *pipeline);

/* Waits until no worker runs. None starts before the next block is read. */
void pipeline_pause(struct pipeline *pipeline);

/* Pauses, and calls @fn for each worker's resolver. */
void pipeline_each_resolver(struct pipeline *pipeline, void (*fn)(struct resolver *resolver));

/* Pauses, and marks the decoded events that are yet to be handed out, for intern_sweep(). */
void pipeline_mark_reachable(struct pipeline *pipeline);

#endif
