/* SPDX-License-Identifier: GPL-2.0-only */
/* A run of text that is not ended by a NUL, and the words in it. */
#ifndef BASE_STRVIEW_H
#define BASE_STRVIEW_H

#include <string.h>

#include "base/types.h"

struct strview {
	const char *start;
	const char *end;
};

static inline size_t strview_size(struct strview run)
{
	return run.end - run.start;
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline struct strview strview_trim(struct strview run)
{
	while (run.start < run.end && is_blank(*run.start))
		run.start++;
	while (run.start < run.end && is_blank(run.end[-1]))
		run.end--;
	return run;
}

static inline bool strview_starts(struct strview run, const char *text)
{
	return !*text ||
	       (strview_size(run) >= strlen(text) && !memcmp(run.start, text, strlen(text)));
}

static inline bool strview_ends(struct strview run, const char *text)
{
	return strview_size(run) >= strlen(text) &&
	       !memcmp(run.end - strlen(text), text, strlen(text));
}

static inline bool strview_is(struct strview run, const char *text)
{
	return strview_size(run) == strlen(text) && strview_starts(run, text);
}

/* Drops @text from the start or the end, if it is there. */
static inline bool strview_skip(struct strview *run, const char *text)
{
	if (!strview_starts(*run, text))
		return false;
	run->start += strlen(text);
	return true;
}

static inline bool strview_chop(struct strview *run, const char *text)
{
	if (!strview_ends(*run, text))
		return false;
	run->end -= strlen(text);
	return true;
}

/* Where @text first or last starts, or NULL. */
static inline const char *strview_find(struct strview run, const char *text)
{
	return strview_size(run) ? memmem(run.start, strview_size(run), text, strlen(text)) : NULL;
}

static inline const char *strview_find_last(struct strview run, const char *text)
{
	for (; strview_size(run) >= strlen(text); run.end--)
		if (strview_ends(run, text))
			return run.end - strlen(text);
	return NULL;
}

/* Takes the first line, without its newline. */
static inline struct strview strview_take_line(struct strview *text)
{
	const char *newline =
		strview_size(*text) ? memchr(text->start, '\n', strview_size(*text)) : NULL;
	struct strview line = { text->start, newline ?: text->end };

	text->start = newline ? newline + 1 : text->end;
	return line;
}

/* Takes the first or the last word, which is empty if there is none. */
static inline struct strview strview_take_word(struct strview *text)
{
	struct strview word;

	while (text->start < text->end && is_blank(*text->start))
		text->start++;
	word.start = text->start;
	while (text->start < text->end && !is_blank(*text->start))
		text->start++;
	word.end = text->start;
	return word;
}

static inline struct strview strview_take_last_word(struct strview *text)
{
	struct strview word;

	while (text->start < text->end && is_blank(text->end[-1]))
		text->end--;
	word.end = text->end;
	while (text->start < text->end && !is_blank(text->end[-1]))
		text->end--;
	word.start = text->end;
	return word;
}

/* Takes the digits at the start. False if there are none, or too many. */
static inline bool strview_take_decimal(struct strview *text, u64 *value)
{
	const char *start = text->start;

	for (*value = 0; text->start < text->end && is_digit(*text->start); text->start++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *text->start - '0', value))
			return false;
	return text->start > start;
}

/* Is all of @word a number? */
static inline bool strview_decimal(struct strview word, u64 *value)
{
	return strview_take_decimal(&word, value) && !strview_size(word);
}

static inline bool strview_hex(struct strview word, u64 *value)
{
	*value = 0;
	for (const char *at = word.start; at < word.end; at++) {
		char letter = *at | 0x20;

		if (is_digit(*at))
			*value = *value << 4 | (*at - '0');
		else if (letter >= 'a' && letter <= 'f')
			*value = *value << 4 | (letter - 'a' + 10);
		else
			return false;
	}
	return strview_size(word) && strview_size(word) <= 2 * sizeof(*value);
}

#endif
