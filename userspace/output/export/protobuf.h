/* SPDX-License-Identifier: GPL-2.0-only */
/* The wire types of Protocol Buffers that profiles need. */
#ifndef OUTPUT_EXPORT_PROTOBUF_H
#define OUTPUT_EXPORT_PROTOBUF_H

#include <endian.h>

#include "base/buffer.h"

#define PROTO_VARINT 0
#define PROTO_FIXED64 1
#define PROTO_LENGTH 2

/* Zero is every field's default, and is left out. */
static inline void proto_number(struct buffer *buf, u32 field, u64 value)
{
	if (!value)
		return;
	buffer_varint(buf, field << 3 | PROTO_VARINT);
	buffer_varint(buf, value);
}

static inline void proto_fixed64(struct buffer *buf, u32 field, u64 value)
{
	value = htole64(value);
	buffer_varint(buf, field << 3 | PROTO_FIXED64);
	buffer_append(buf, &value, sizeof(value));
}

static inline void proto_bytes(struct buffer *buf, u32 field, const void *data, size_t size)
{
	buffer_varint(buf, field << 3 | PROTO_LENGTH);
	buffer_varint(buf, size);
	buffer_append(buf, data, size);
}

static inline void proto_string(struct buffer *buf, u32 field, const char *text)
{
	proto_bytes(buf, field, text, strlen(text));
}

/* Moves a string, a packed list or a message from @part into @buf, with any failure. */
static inline void proto_nest(struct buffer *buf, u32 field, struct buffer *part)
{
	proto_bytes(buf, field, part->data, part->size);
	buf->failed |= part->failed;
	buffer_clear(part);
}

#endif
