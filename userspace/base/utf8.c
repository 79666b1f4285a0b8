// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#include "base/utf8.h"

size_t utf8_decode(const char *text, u32 *code)
{
	return max(u8_strmbtouc(code, (const u8 *)text), 0);
}

unsigned int utf8_width(u32 code)
{
	/* Not wcwidth(), since output must not depend on the locale. */
	return max(uc_width(code, "UTF-8"), 0);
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
