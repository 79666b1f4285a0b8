/* SPDX-License-Identifier: GPL-2.0-only */
/* The two wire types of Protocol Buffers that a pprof profile needs. */
#ifndef OUTPUT_EXPORT_PROTOBUF_H
#define OUTPUT_EXPORT_PROTOBUF_H

#include "base/buffer.h"

#define PROTO_VARINT 0
#define PROTO_LENGTH 2

/* Zero is every field's default, and is left out. */
static inline void proto_number(struct buffer *buf, u32 field, u64 value)
{
	if (!value)
		return;
	buffer_varint(buf, field << 3 | PROTO_VARINT);
	buffer_varint(buf, value);
}

/* Moves a string, a packed list or a message from @part into @buf, with any failure. */
static inline void proto_nest(struct buffer *buf, u32 field, struct buffer *part)
{
	buffer_varint(buf, field << 3 | PROTO_LENGTH);
	buffer_varint(buf, part->size);
	buffer_append(buf, part->data, part->size);
	buf->failed |= part->failed;
	buffer_clear(part);
}

#endif
