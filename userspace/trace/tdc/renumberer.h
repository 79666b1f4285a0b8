/* SPDX-License-Identifier: GPL-2.0-only */
/* Passes chunks on under new numbers, so that they form one file wherever they came from. */
#ifndef TRACE_TDC_RENUMBERER_H
#define TRACE_TDC_RENUMBERER_H

#include "trace/tdc/chunk.h"

/* A zeroed one may be freed. @sink takes whole chunks, and leaves out file headers. */
struct renumberer {
	struct chunk_sink sink;
	struct chunk_stream stream;
	struct buffer copy;
};

void renumberer_init(struct renumberer *renumberer, struct chunk_sink *out);
void renumberer_free(struct renumberer *renumberer);

/* Writes the end of the trace, at @time. */
int renumberer_end_trace(struct renumberer *renumberer, u64 time, struct tracedec_error *err);

#endif
