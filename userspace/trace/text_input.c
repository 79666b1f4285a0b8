// SPDX-License-Identifier: GPL-2.0-only
/* PowerShell writes redirected output as UTF-16, and Windows editors add a byte order mark. */
#include <iconv.h>

#include "trace/text_input.h"

#define REPLACEMENT "\ufffd"
#define UTF16_READ_SIZE (16 * KIB)

int text_input_init(struct text_input *text, struct input *input, struct tracedec_error *err)
{
	size_t size, mark = 0;
	const u8 *start = input_peek(input, &size);
	u8 first[4] = { 1, 1, 1, 1 };
	ssize_t got;

	memcpy(first, start, min(size, sizeof(first)));
	*text = (struct text_input){
		.input = input,
		.lone_returns = memchr(start, '\r', size) && !memchr(start, '\n', size),
	};
	if (!memcmp(first, "\xef\xbb\xbf", 3))
		mark = 3;
	else if (!memcmp(first, "\xff\xfe", 2) || !memcmp(first, "\xfe\xff", 2))
		mark = 2;

	/* Without a mark, the ASCII that the text starts with shows the order. */
	if (mark == 2)
		text->utf16 = first[0] == 0xff ? "UTF-16LE" : "UTF-16BE";
	else if (first[0] && !first[1] && first[2] && !first[3])
		text->utf16 = "UTF-16LE";
	else if (!first[0] && first[1] && !first[2] && first[3])
		text->utf16 = "UTF-16BE";
	got = mark ? input_read(input, first, mark, err) : 0;
	return got < 0 ? (int)got : 0;
}

/* Appends @size bytes as UTF-8. If they end inside a character, its start is kept for later. */
static void convert(struct text_input *text, iconv_t converter, char *bytes, size_t size,
		    struct buffer *buf)
{
	size_t room = 2 * size;
	char *to = buffer_reserve(buf, room);

	if (!to)
		return;
	while (iconv(converter, &bytes, &size, &to, &room) == (size_t)-1 && errno == EILSEQ) {
		/* Half of a surrogate pair. */
		to = mempcpy(to, REPLACEMENT, strlen(REPLACEMENT));
		room -= strlen(REPLACEMENT);
		bytes += sizeof(u16);
		size -= sizeof(u16);
	}
	buf->size = (u8 *)to - buf->data;
	text->partial_size = min(size, sizeof(text->partial));
	memcpy(text->partial, bytes, text->partial_size);
}

static int read_utf16(struct text_input *text, struct buffer *buf, size_t size,
		      struct tracedec_error *err)
{
	iconv_t converter = iconv_open("UTF-8", text->utf16);
	char bytes[sizeof(text->partial) + UTF16_READ_SIZE];
	ssize_t got = 0;

	if (converter == (iconv_t)-1)
		return fail_errno(err, "cannot convert %s from %s: %m; save it as UTF-8",
				  input_name(text->input), text->utf16);
	for (size_t done = 0; done < size && !text->ended; done += got) {
		memcpy(bytes, text->partial, text->partial_size);
		got = input_read(text->input, bytes + text->partial_size, UTF16_READ_SIZE, err);
		if (got < 0)
			break;
		text->ended = (size_t)got < UTF16_READ_SIZE;
		convert(text, converter, bytes, text->partial_size + got, buf);
	}
	iconv_close(converter);
	if (got < 0)
		return (int)got;
	return buf->failed ? fail_memory(err) : 0;
}

static int read_utf8(struct text_input *text, struct buffer *buf, size_t size,
		     struct tracedec_error *err)
{
	ssize_t got = input_read(text->input, buf->data + buf->size, size, err);

	if (got < 0)
		return (int)got;
	buf->size += got;
	text->ended = (size_t)got < size;
	return 0;
}

int text_input_read(struct text_input *text, struct buffer *buf, size_t size,
		    struct tracedec_error *err)
{
	size_t known = buf->size;
	int ret;

	if (!buffer_reserve(buf, size))
		return fail_memory(err);
	ret = text->utf16 ? read_utf16(text, buf, size, err) : read_utf8(text, buf, size, err);
	for (size_t i = known; text->lone_returns && i < buf->size; i++)
		if (buf->data[i] == '\r')
			buf->data[i] = '\n';
	return ret;
}
