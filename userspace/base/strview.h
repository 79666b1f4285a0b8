/* SPDX-License-Identifier: GPL-2.0-only */
/* Scanning text. A strview is a piece of a string: it need not end in a NUL, and owns nothing. */
#ifndef BASE_STRVIEW_H
#define BASE_STRVIEW_H

#include <string.h>

#include "base/types.h"

struct strview {
	const char *start;
	const char *end;
};

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* @prefixes ends with NULL. */
static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

static inline struct strview strview_of(const char *text)
{
	return (struct strview){ text, text + strlen(text) };
}

static inline size_t strview_size(struct strview view)
{
	return view.end - view.start;
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static inline struct strview strview_trim(struct strview view)
{
	while (view.start < view.end && is_blank(*view.start))
		view.start++;
	while (view.start < view.end && is_blank(view.end[-1]))
		view.end--;
	return view;
}

static inline bool strview_starts(struct strview view, const char *text)
{
	return !*text ||
	       (strview_size(view) >= strlen(text) && !memcmp(view.start, text, strlen(text)));
}

static inline bool strview_ends(struct strview view, const char *text)
{
	return strview_size(view) >= strlen(text) &&
	       !memcmp(view.end - strlen(text), text, strlen(text));
}

static inline bool strview_is(struct strview view, const char *text)
{
	return strview_size(view) == strlen(text) && strview_starts(view, text);
}

/* Drops @text from the start or the end, if it is there. */
static inline bool strview_skip(struct strview *view, const char *text)
{
	if (!strview_starts(*view, text))
		return false;
	view->start += strlen(text);
	return true;
}

static inline bool strview_chop(struct strview *view, const char *text)
{
	if (!strview_ends(*view, text))
		return false;
	view->end -= strlen(text);
	return true;
}

/* Drops the characters of @set from the start, and returns how many there were. */
static inline size_t strview_skip_any(struct strview *view, const char *set)
{
	const char *start = view->start;

	while (view->start < view->end && is_one_of(*view->start, set))
		view->start++;
	return view->start - start;
}

static inline void strview_chop_any(struct strview *view, const char *set)
{
	while (view->start < view->end && is_one_of(view->end[-1], set))
		view->end--;
}

/* Returns the first or the last occurrence of @text, or NULL. */
static inline const char *strview_find(struct strview view, const char *text)
{
	return strview_size(view) ? memmem(view.start, strview_size(view), text, strlen(text)) :
				    NULL;
}

static inline const char *strview_find_last(struct strview view, const char *text)
{
	for (; strview_size(view) >= strlen(text); view.end--)
		if (strview_ends(view, text))
			return view.end - strlen(text);
	return NULL;
}

/* What follows the last slash. For a whole string, use basename() of <string.h>. */
static inline struct strview strview_basename(struct strview path)
{
	const char *slash = strview_find_last(path, "/");

	return (struct strview){ slash ? slash + 1 : path.start, path.end };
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

/* Takes the digits at the start. Returns false if there are none, or on overflow. */
static inline bool strview_take_decimal(struct strview *text, u64 *value)
{
	const char *start = text->start;

	for (*value = 0; text->start < text->end && is_digit(*text->start); text->start++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *text->start - '0', value))
			return false;
	return text->start > start;
}

/* These two return false unless all of @word is a number that fits in 64 bits. */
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
