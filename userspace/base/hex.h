/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BASE_HEX_H
#define BASE_HEX_H

#include "base/types.h"

/* Formats bytes, such as a build ID, in hexadecimal. @text must hold 2 * @size + 1 characters. */
static inline void hex_format(char *text, const u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		*text++ = "0123456789abcdef"[bytes[i] >> 4];
		*text++ = "0123456789abcdef"[bytes[i] & 15];
	}
	*text = '\0';
}

#endif
