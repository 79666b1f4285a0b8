/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The bounds-checked reader that all untrusted bytes pass through.
 *
 * A read past the end yields zeros and marks the cursor as failed permanently, so a parser reads a
 * whole structure and checks once. Numbers are little-endian, as every supported machine is.
 */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include <string.h>

#include "base/types.h"

struct cursor {
	const u8 *pos;
	const u8 *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .pos = data, .end = size ? (const u8 *)data + size : data };
}

static inline size_t cursor_left(const struct cursor *cur)
{
	return cur->end - cur->pos;
}

static inline void cursor_fail(struct cursor *cur)
{
	cur->failed = true;
	cur->pos = cur->end;
}

/* Steps over @size bytes and returns their start, or NULL if there are fewer. */
static inline const void *cursor_take(struct cursor *cur, u64 size)
{
	const u8 *start = cur->pos;

	if (unlikely(size > cursor_left(cur))) {
		cursor_fail(cur);
		return NULL;
	}
	if (size)
		cur->pos += size;
	return start;
}

static inline const void *cursor_take_array(struct cursor *cur, u64 count, size_t size)
{
	u64 total;

	return cursor_take(cur, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

/* Splits off a cursor over the next @size bytes. If fewer are left, both cursors fail. */
static inline struct cursor cursor_split(struct cursor *cur, u64 size)
{
	const void *start = cursor_take(cur, size);

	return cur->failed ? *cur : cursor_over(start, size);
}

static inline bool cursor_read(struct cursor *cur, void *to, size_t size)
{
	if (unlikely(size > cursor_left(cur))) {
		cursor_fail(cur);
		memset(to, 0, size);
	} else if (size) {
		memcpy(to, cursor_take(cur, size), size);
	}
	return !cur->failed;
}

#define CURSOR_NUMBER(type)                                  \
	static inline type cursor_##type(struct cursor *cur) \
	{                                                    \
		type value;                                  \
		cursor_read(cur, &value, sizeof(value));     \
		return value;                                \
	}

CURSOR_NUMBER(u8)
CURSOR_NUMBER(u16)
CURSOR_NUMBER(u32)
CURSOR_NUMBER(u64)

/* Reads an unsigned LEB128 number. */
static inline u64 cursor_varint(struct cursor *cur)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64 && cur->pos < cur->end; shift += 7) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a cursor over NULL is empty */
		u8 byte = *cur->pos++;

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(cur);
	return 0;
}

static inline s64 cursor_signed_varint(struct cursor *cur)
{
	const u8 *start = cur->pos;
	u64 value = cursor_varint(cur), bits = 7 * (cur->pos - start);

	if (!cur->failed && bits < 64 && (value & BIT(bits - 1)))
		value |= UINT64_MAX << bits;
	return (s64)value;
}

/* Returns the NUL-terminated string at the cursor, without copying it, or "" if it has no NUL. */
static inline const char *cursor_string(struct cursor *cur)
{
	const u8 *nul = cursor_left(cur) ? memchr(cur->pos, 0, cursor_left(cur)) : NULL;

	if (nul)
		return cursor_take(cur, nul + 1 - cur->pos);
	cursor_fail(cur);
	return "";
}

#endif
