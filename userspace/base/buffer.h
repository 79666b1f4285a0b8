/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A growing run of bytes. A zeroed buffer is empty. If memory runs out the buffer is marked as
 * failed until it is cleared, so a writer appends a whole structure and checks once.
 */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <string.h>

#include "base/types.h"

struct buffer {
	u8 *data;
	size_t size;
	size_t capacity;
	bool failed;
};

void *buffer_grow(struct buffer *buf, size_t room);
void buffer_free(struct buffer *buf);

/* Appends text. A NUL follows it in memory, but is not counted in the size. */
void buffer_printf(struct buffer *buf, const char *format, ...) __printf(2, 3);

/* Makes @room bytes writable past the end without counting them. Returns them, or NULL. */
static inline void *buffer_reserve(struct buffer *buf, size_t room)
{
	if (likely(buf->capacity - buf->size > room))
		return buf->data + buf->size;
	return buffer_grow(buf, room);
}

static inline void buffer_append(struct buffer *buf, const void *data, size_t size)
{
	void *to = buffer_reserve(buf, size);

	if (likely(to && size)) {
		memcpy(to, data, size);
		buf->size += size;
	}
}

static inline void buffer_byte(struct buffer *buf, u8 byte)
{
	buffer_append(buf, &byte, 1);
}

/* Appends an unsigned LEB128 number. */
static inline void buffer_varint(struct buffer *buf, u64 value)
{
	u8 *to = buffer_reserve(buf, 10);

	if (unlikely(!to))
		return;
	for (; value >= 0x80; value >>= 7)
		*to++ = value | 0x80;
	*to++ = value;
	buf->size = to - buf->data;
}

static inline void buffer_clear(struct buffer *buf)
{
	buf->size = 0;
	buf->failed = false;
}

#endif
