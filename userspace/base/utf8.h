/* SPDX-License-Identifier: GPL-2.0-only */
/* Decoding untrusted UTF-8, which may be invalid or hold terminal control codes. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/types.h"

/* Decodes the first character. Returns its length, or 0 at the end or if it is not UTF-8. */
size_t utf8_decode(const char *text, u32 *code);

/* Returns the number of terminal columns that a character takes. */
unsigned int utf8_width(u32 code);

/* C0 and C1 controls, DEL, line separators, and the codes that reorder text. */
bool utf8_is_control(u32 code);

/* Overwrites controls and invalid bytes with '?'. */
void utf8_sanitize(char *text);

#endif
