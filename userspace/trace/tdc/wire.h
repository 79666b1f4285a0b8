/* SPDX-License-Identifier: GPL-2.0-only */
/* The small encodings that all records of a .tdc file share. */
#ifndef TRACE_TDC_WIRE_H
#define TRACE_TDC_WIRE_H

#include "base/buffer.h"

/* Folds a signed difference so that small ones of either sign make short varints. */
static inline u64 zigzag(u64 difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline u64 unzigzag(u64 number)
{
	return number >> 1 ^ -(number & 1);
}

/* Leaves room for the varint size of what is appended next. Returns where that starts. */
static inline size_t sized_begin(struct buffer *out)
{
	buffer_byte(out, 0);
	return out->size;
}

static inline void sized_end(struct buffer *out, size_t start)
{
	size_t size = out->size - start;
	size_t extra = (63 - __builtin_clzll(size | 1)) / 7;

	if (unlikely(out->failed || !buffer_reserve(out, extra + 10)))
		return;
	if (unlikely(extra))
		memmove(out->data + start + extra, out->data + start, size);
	out->size = start - 1;
	buffer_varint(out, size);
	out->size += size;
}

#endif
