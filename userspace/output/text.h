/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Untrusted names and numbers, as text for a terminal or a line-based format.
 *
 * Control characters and bytes that are not UTF-8 are spelled "\x1b", so that a name can neither
 * drive a terminal nor start a line, and different names stay different.
 */
#ifndef OUTPUT_TEXT_H
#define OUTPUT_TEXT_H

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

/* Both return the number of columns that the name takes. */
size_t text_print(FILE *out, const char *name);
size_t text_width(const char *name);

/* Cuts a name that needs more than @width columns, at least 3, and ends it in "...". */
size_t text_print_cut(FILE *out, const char *name, size_t width);

/* The same, and pads a name that needs fewer. */
void text_print_fitted(FILE *out, const char *name, size_t width);

void text_append(struct buffer *buf, const char *name);

/* As a frame of a folded stack, in which ';' becomes ':' as it does in FlameGraph's scripts. */
void text_append_folded(struct buffer *buf, const char *name);

/* In decimal, and faster than printf(). */
void text_number(FILE *out, u64 value);

/* Returned by value, for printf("%s", text_count(n).text). */
struct number_text {
	char text[32];
};

struct number_text text_count(u64 value); /* "12,345" */
struct number_text text_duration(u64 ns); /* "16.60 ms" */

/* "4.1%"; neither 0.0% nor 100.0% unless that is exact. */
struct number_text text_percent(u64 part, u64 whole);

/* Ends a view: flushes the stream, and fails if any write to it did. */
int text_flush(FILE *out, struct tracedec_error *err);

#endif
