// SPDX-License-Identifier: GPL-2.0-only
#include "base/cursor.h"
#include "import/text_input.h"
#include "output/report/marks.h"

#define MAX_MARKS_FILE (256 * MIB)
#define READ_SIZE (64 * KIB)
#define QUOTED_LINE 60 /* bytes of a bad line that a message shows */
#define BLANKS " \t"
#define SEPARATORS BLANKS ",;|"
#define DIGITS "0123456789"

static bool next_is(const struct cursor *cur, const char *set)
{
	return cursor_left(cur) && *cur->pos && strchr(set, *cur->pos);
}

static bool accept_text(struct cursor *cur, const char *text)
{
	size_t size = strlen(text);

	return cursor_left(cur) >= size && !memcmp(cur->pos, text, size) && cursor_take(cur, size);
}

static size_t skip(struct cursor *cur, const char *set)
{
	size_t count = 0;

	for (; next_is(cur, set); count++)
		cursor_u8(cur);
	return count;
}

static void trim_end(struct cursor *cur, const char *set)
{
	while (cursor_left(cur) && cur->end[-1] && strchr(set, cur->end[-1]))
		cur->end--;
}

static struct cursor take_line(struct cursor *text)
{
	struct cursor line = *text;

	while (cursor_left(text) && !next_is(text, "\r\n"))
		cursor_u8(text);
	line.end = text->pos;
	accept_text(text, "\r");
	accept_text(text, "\n");
	return line;
}

/*
 * Steps over the thousands of "1,234,567,890". With fewer than two groups the comma is more likely
 * to come before a label.
 */
static void skip_groups(struct cursor *cur)
{
	static const char *const joints[] = { ",", ".", " ", "'", "_", "\u00a0", "\u202f" };

	for (size_t i = 0; i < ARRAY_SIZE(joints); i++) {
		struct cursor ahead = *cur;

		for (u32 groups = 1; accept_text(&ahead, joints[i]) && skip(&ahead, DIGITS) == 3;
		     groups++) {
			if (groups >= 2)
				*cur = ahead;
		}
	}
}

static bool take_time(struct cursor *line, u64 *time)
{
	bool quoted = accept_text(line, "\"");
	struct cursor number;
	size_t digits;

	skip(line, BLANKS "+");
	number = *line;
	digits = skip(line, DIGITS);
	if (digits <= 3)
		skip_groups(line);
	number.end = line->pos;
	for (*time = 0; cursor_left(&number);) {
		u8 digit = cursor_u8(&number) - '0';

		if (digit <= 9 && (__builtin_mul_overflow(*time, 10, time) ||
				   __builtin_add_overflow(*time, digit, time)))
			return false;
	}
	/* A column of whole numbers that went through floating point. */
	if (accept_text(line, ".") && !skip(line, "0"))
		return false;
	if (quoted)
		skip(line, BLANKS);
	if (!digits || (quoted && !accept_text(line, "\"")))
		return false;
	accept_text(line, ":");
	return !cursor_left(line) || next_is(line, SEPARATORS);
}

/* What is left of a line, without the quotes of CSV. False if memory ran out. */
static bool take_label(struct marks *marks, struct cursor *line, const char **label)
{
	bool quoted;
	char *to;

	skip(line, SEPARATORS);
	trim_end(line, SEPARATORS);
	quoted = cursor_left(line) >= 2 && *line->pos == '"' && line->end[-1] == '"';
	if (quoted)
		*line = cursor_over(line->pos + 1, cursor_left(line) - 2);
	if (!cursor_left(line))
		return true;
	to = arena_alloc(&marks->labels, cursor_left(line) + 1);
	if (!to)
		return false;
	for (*label = to; cursor_left(line); to++) {
		*to = (char)cursor_u8(line);
		if (quoted && *to == '"')
			accept_text(line, "\"");
	}
	*to = 0;
	return true;
}

/* Anything before the first mark that does not start like a number. */
static bool is_heading(const struct marks *marks, struct cursor line)
{
	skip(&line, "\"+-." BLANKS);
	return !marks->all.count && !next_is(&line, DIGITS);
}

static int parse_line(struct marks *marks, struct cursor line, size_t number, const char *name,
		      struct tracedec_error *err)
{
	struct mark mark = { .line = number };
	struct cursor whole, rest;

	accept_text(&line, "\ufeff");
	skip(&line, SEPARATORS);
	whole = rest = line;
	skip(&rest, SEPARATORS "\"\x1a");
	if (!cursor_left(&rest) || next_is(&line, "#") || is_heading(marks, line))
		return 0;
	if (!take_time(&line, &mark.time_ns))
		return fail(
			err, -EINVAL,
			"%s, line %zu: \"%.*s\" does not start with a whole number of nanoseconds; write lines such as \"81234567890123 frame 7\"",
			name, number, (int)min(cursor_left(&whole), (size_t)QUOTED_LINE),
			whole.pos);
	if (marks->all.count == MAX_MARKS)
		return fail(err, -E2BIG, "%s has more than the limit of %d marks; split it", name,
			    MAX_MARKS);
	if (!take_label(marks, &line, &mark.label) || !array_push(&marks->all, mark))
		return fail_memory(err);
	return 0;
}

static int by_time(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;

	return compare(a->time_ns, b->time_ns) ?: compare(a->line, b->line);
}

int marks_parse(struct marks *marks, const void *data, size_t size, const char *name,
		struct tracedec_error *err)
{
	struct cursor text = cursor_over(data, size);

	if (size && memchr(data, 0, size))
		return fail(err, -EINVAL, "%s is not text; a marks file has a time on each line",
			    name);
	for (size_t number = 1; cursor_left(&text); number++) {
		int ret = parse_line(marks, take_line(&text), number, name, err);

		if (ret)
			return ret;
	}
	if (marks->all.count < 2)
		return fail(
			err, -EINVAL,
			"%s has %s, and a slice runs from one mark to the next; start each line with a CLOCK_MONOTONIC time in nanoseconds",
			name, marks->all.count ? "only one mark" : "no marks");
	array_sort(&marks->all, by_time);
	return 0;
}

static int read_all(struct input *input, struct buffer *text, struct tracedec_error *err)
{
	struct text_input reader;
	int ret = text_input_init(&reader, input, err);

	while (!ret && !reader.ended) {
		ret = text_input_read(&reader, text, READ_SIZE, err);
		if (text->size > MAX_MARKS_FILE)
			return fail(err, -EFBIG,
				    "%s is over the limit of %zu MiB for marks; split it",
				    input_name(input), MAX_MARKS_FILE / MIB);
	}
	if (!ret && input_was_cut(input))
		return fail(err, -EINVAL, "%s is a damaged gzip file", input_name(input));
	return ret;
}

int marks_read(struct marks *marks, const char *path, struct tracedec_error *err)
{
	struct buffer text = {};
	struct input *input;
	int ret = input_open(path, &input, err);

	if (ret)
		return ret;
	ret = read_all(input, &text, err);
	ret = ret ?: marks_parse(marks, text.data, text.size, input_name(input), err);
	buffer_free(&text);
	input_free(input);
	return ret;
}

void marks_free(struct marks *marks)
{
	array_free(&marks->all);
	arena_free(&marks->labels);
}
