/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling text from bytes that would drive a terminal or break a parser. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/types.h"

/* Decodes the character that starts a string. Returns its length, or 0 if it is not UTF-8. */
size_t utf8_decode(const char *text, u32 *code);

/* C0 and C1 controls, DEL, line separators, and the codes that reorder text. */
bool utf8_is_control(u32 code);

/* Overwrites controls and invalid bytes with '?'. */
void utf8_sanitize(char *text);

#endif
