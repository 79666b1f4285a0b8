/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading a .tdc file. */
#ifndef TRACE_TDC_READER_H
#define TRACE_TDC_READER_H

#include "trace/input.h"
#include "trace/source.h"

bool reader_recognises(const u8 *start, size_t size);

/* @input stays the caller's, and must outlive the source. */
int reader_open(struct input *input, struct source **source, struct tracedec_error *err);

/* The rest is for reading several files as one. */
struct reader_extent {
	u64 recording; /* as in struct host_record */
	u64 start;
	u64 end;
	bool continues; /* it has HOST_CONTINUES */
};

/* Call these three before the first read, in this order. @extent starts zeroed. */
int reader_find_extent(struct source *source, struct reader_extent *extent,
		       struct tracedec_error *err);
int reader_skip_first_batch(struct source *source, struct tracedec_error *err);
int reader_read_assets(struct source *source, struct record_sink *sink, struct tracedec_error *err);

struct source *reader_of_block(const struct block *block);

#endif
