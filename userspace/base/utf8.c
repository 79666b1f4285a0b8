// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/utf8.h"

size_t utf8_decode(const char *text, u32 *code)
{
	static const u32 smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const u8 *bytes = (const u8 *)text;
	size_t len;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;
	len = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;
	*code &= 0x7f >> len;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[len] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000))
		return 0;
	return len;
}

bool utf8_is_control(u32 code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

void utf8_sanitize(char *text)
{
	while (*text) {
		u32 code;
		size_t len = utf8_decode(text, &code);

		if (!len)
			text[len++] = '?';
		else if (utf8_is_control(code))
			memset(text, '?', len);
		text += len;
	}
}
