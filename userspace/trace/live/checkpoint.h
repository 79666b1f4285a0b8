/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What is left of the records up to some time: the threads that live, what they are called, have
 * mapped and are doing, and the names of code. A trace can start from it in their place.
 */
#ifndef TRACE_LIVE_CHECKPOINT_H
#define TRACE_LIVE_CHECKPOINT_H

#include "trace/tdc/writer.h"

struct checkpoint;

struct checkpoint *checkpoint_new(void);
void checkpoint_free(struct checkpoint *checkpoint);

/* Takes the records of a trace in the order of its chunks. Returns 0 or -ENOMEM. */
int checkpoint_apply(struct checkpoint *checkpoint, const struct record *record);

/* Call between batches. Frees the names of code that nothing from @time on can need. */
void checkpoint_prune(struct checkpoint *checkpoint, u64 time);

/* Writes all of it as the start of a trace at @time, and adds @host_flags to its first record. */
int checkpoint_write(struct checkpoint *checkpoint, u64 time, u32 host_flags, struct writer *writer,
		     struct tracedec_error *err);

/* The bytes that it holds. */
size_t checkpoint_size(const struct checkpoint *checkpoint);

#endif
