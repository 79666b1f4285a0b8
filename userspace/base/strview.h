/* SPDX-License-Identifier: GPL-2.0-only */
/* A run of text that is not ended by a NUL, and the words in it. */
#ifndef BASE_STRVIEW_H
#define BASE_STRVIEW_H

#include <string.h>

#include "base/types.h"

struct chars {
	const char *start;
	const char *end;
};

static inline size_t chars_size(struct chars run)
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

static inline struct chars chars_trim(struct chars run)
{
	while (run.start < run.end && is_blank(*run.start))
		run.start++;
	while (run.start < run.end && is_blank(run.end[-1]))
		run.end--;
	return run;
}

static inline bool chars_starts(struct chars run, const char *text)
{
	return !*text ||
	       (chars_size(run) >= strlen(text) && !memcmp(run.start, text, strlen(text)));
}

static inline bool chars_ends(struct chars run, const char *text)
{
	return chars_size(run) >= strlen(text) &&
	       !memcmp(run.end - strlen(text), text, strlen(text));
}

static inline bool chars_is(struct chars run, const char *text)
{
	return chars_size(run) == strlen(text) && chars_starts(run, text);
}

/* Drops @text from the start or the end, if it is there. */
static inline bool chars_skip(struct chars *run, const char *text)
{
	if (!chars_starts(*run, text))
		return false;
	run->start += strlen(text);
	return true;
}

static inline bool chars_chop(struct chars *run, const char *text)
{
	if (!chars_ends(*run, text))
		return false;
	run->end -= strlen(text);
	return true;
}

/* Where @text first or last starts, or NULL. */
static inline const char *chars_find(struct chars run, const char *text)
{
	return chars_size(run) ? memmem(run.start, chars_size(run), text, strlen(text)) : NULL;
}

static inline const char *chars_find_last(struct chars run, const char *text)
{
	for (; chars_size(run) >= strlen(text); run.end--)
		if (chars_ends(run, text))
			return run.end - strlen(text);
	return NULL;
}

/* Takes the first line, without its newline. */
static inline struct chars chars_take_line(struct chars *text)
{
	const char *newline =
		chars_size(*text) ? memchr(text->start, '\n', chars_size(*text)) : NULL;
	struct chars line = { text->start, newline ?: text->end };

	text->start = newline ? newline + 1 : text->end;
	return line;
}

/* Takes the first or the last word, which is empty if there is none. */
static inline struct chars chars_take_word(struct chars *text)
{
	struct chars word;

	while (text->start < text->end && is_blank(*text->start))
		text->start++;
	word.start = text->start;
	while (text->start < text->end && !is_blank(*text->start))
		text->start++;
	word.end = text->start;
	return word;
}

static inline struct chars chars_take_last_word(struct chars *text)
{
	struct chars word;

	while (text->start < text->end && is_blank(text->end[-1]))
		text->end--;
	word.end = text->end;
	while (text->start < text->end && !is_blank(text->end[-1]))
		text->end--;
	word.start = text->end;
	return word;
}

/* Takes the digits at the start. False if there are none, or too many. */
static inline bool chars_take_decimal(struct chars *text, u64 *value)
{
	const char *start = text->start;

	for (*value = 0; text->start < text->end && is_digit(*text->start); text->start++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *text->start - '0', value))
			return false;
	return text->start > start;
}

/* Is all of @word a number? */
static inline bool chars_decimal(struct chars word, u64 *value)
{
	return chars_take_decimal(&word, value) && !chars_size(word);
}

static inline bool chars_hex(struct chars word, u64 *value)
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
	return chars_size(word) && chars_size(word) <= 2 * sizeof(*value);
}

#endif
