/* SPDX-License-Identifier: GPL-2.0-only */
/* Turning records into the chunks of a .tdc file. */
#ifndef TRACE_TDC_WRITER_H
#define TRACE_TDC_WRITER_H

#include "base/buffer.h"
#include "trace/record.h"

struct writer;

/* Takes the file header, and then one whole chunk to a call. */
struct chunk_sink {
	int (*put)(struct chunk_sink *sink, const void *data, size_t size,
		   struct tracedec_error *err);
};

/* Events are divided by thread into @shards, which are encoded in parallel. NULL if memory ran out. */
struct writer *writer_new(struct chunk_sink *sink, unsigned int shards);
void writer_free(struct writer *writer);

/* Adds a record of any type to the open batch. */
int writer_put(struct writer *writer, const struct record *record, struct tracedec_error *err);

/* Adds events that are in time order, on all shards at once. */
int writer_put_events(struct writer *writer, const struct record *events, size_t count,
		      struct tracedec_error *err);

/* Adds chunks of assets that chunk_pack() has made. It writes into their headers. */
int writer_put_chunks(struct writer *writer, struct buffer *chunks, struct tracedec_error *err);

/* Has the open batch grown so large that it should end, whatever its age? */
bool writer_is_full(const struct writer *writer);

/* Has it grown so much more that its end cannot be put off any longer? */
bool writer_is_overfull(const struct writer *writer);

/* Ends the batch: writes assets, side band, events, and a chunk that says that all before @time is in. */
int writer_flush(struct writer *writer, u64 time, struct tracedec_error *err);

/* Writes RECORD_END and ends the last batch. A file without it reads as truncated. */
int writer_finish(struct writer *writer, u64 time, struct tracedec_error *err);

#endif
