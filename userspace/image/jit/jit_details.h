/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a jitdump knows of a function beyond its name: the bytes of &jit_record.details.
 *
 * They are part of the .tdc format: fields of a varint tag, a varint size and the contents. A reader
 * skips tags that it does not know. Addresses are offsets in the code, so they survive a move.
 */
#ifndef IMAGE_JIT_JIT_DETAILS_H
#define IMAGE_JIT_JIT_DETAILS_H

#include "base/buffer.h"
#include "base/cursor.h"

enum jit_detail {
	JIT_DETAIL_CODE = 1,
	/* Any number of: a varint offset, a varint line, and a file name or "" for the last. */
	JIT_DETAIL_LINES = 2,
	JIT_DETAIL_EH_FRAME = 3, /* a varint EM_* machine, then the section */
	/* A varint address; the name and the rest are those found there. */
	JIT_DETAIL_MOVED_FROM = 4,
};

static inline void jit_detail_put(struct buffer *details, enum jit_detail tag, const void *data,
				  size_t size)
{
	if (!size)
		return;
	buffer_varint(details, tag);
	buffer_varint(details, size);
	buffer_append(details, data, size);
}

/* The contents of a field; empty if there is none. */
static inline struct cursor jit_detail_get(const u8 *details, size_t size, enum jit_detail tag)
{
	struct cursor cur = cursor_over(details, size);

	while (cursor_left(&cur)) {
		u64 found = cursor_varint(&cur);
		struct cursor contents = cursor_split(&cur, cursor_varint(&cur));

		if (found == tag)
			return contents;
	}
	return cur;
}

#endif
