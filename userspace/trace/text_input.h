/* SPDX-License-Identifier: GPL-2.0-only */
/* An input as UTF-8 text with newlines and no byte order mark, however it was saved. */
#ifndef TRACE_TEXT_INPUT_H
#define TRACE_TEXT_INPUT_H

#include "base/buffer.h"
#include "trace/input.h"

struct text_input {
	struct input *input;
	const char *utf16; /* iconv's name for the encoding, or NULL for UTF-8 */
	char partial[3]; /* the start of a character that the last read ended inside */
	size_t partial_size;
	bool lone_returns; /* lines end in CR alone */
	bool ended;
};

int text_input_init(struct text_input *text, struct input *input, struct tracedec_error *err);

/* Reads @size bytes of the input, or the rest, and appends their text to @buf. */
int text_input_read(struct text_input *text, struct buffer *buf, size_t size,
		    struct tracedec_error *err);

#endif
