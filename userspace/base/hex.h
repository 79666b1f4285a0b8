/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BASE_HEX_H
#define BASE_HEX_H

#include "base/strview.h"

/* Formats bytes, such as a build ID, in hexadecimal. @text must hold 2 * @size + 1 characters. */
static inline void hex_format(char *text, const u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		*text++ = "0123456789abcdef"[bytes[i] >> 4];
		*text++ = "0123456789abcdef"[bytes[i] & 15];
	}
	*text = '\0';
}

/* The reverse, up to the first pair that is not hexadecimal. Returns the number of bytes. */
static inline size_t hex_parse(u8 *bytes, size_t most, const char *text)
{
	size_t size = 0;
	u64 value;

	for (; size < most && text[0] && strview_hex((struct strview){ text, text + 2 }, &value);
	     text += 2)
		bytes[size++] = value;
	return size;
}

#endif
