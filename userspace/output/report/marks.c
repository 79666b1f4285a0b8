// SPDX-License-Identifier: GPL-2.0-only
#include "base/time_of_day.h"
#include "trace/text_input.h"
#include "output/report/marks.h"

#define MAX_MARKS_FILE (256 * MIB)
#define READ_SIZE (64 * KIB)
#define QUOTED_LINE 60 /* bytes of a bad line that a message shows */
#define BLANKS " \t"
#define SEPARATORS BLANKS ",;|"
#define DIGITS "0123456789"

static bool next_is(const struct strview *text, const char *set)
{
	return strview_size(*text) && is_one_of(*text->start, set);
}

/* Lines may end in LF, CRLF or CR, and one file may mix them. */
static struct strview take_line(struct strview *text)
{
	struct strview line = *text;

	while (strview_size(*text) && !next_is(text, "\r\n"))
		text->start++;
	line.end = text->start;
	strview_skip(text, "\r");
	strview_skip(text, "\n");
	return line;
}

/*
 * Steps over the thousands of "1,234,567,890". With fewer than two groups the comma is more likely
 * to come before a label.
 */
static void skip_groups(struct strview *text)
{
	static const char *const separators[] = { ",", ".", " ", "'", "_", "\u00a0", "\u202f" };

	for (size_t i = 0; i < ARRAY_SIZE(separators); i++) {
		struct strview ahead = *text;

		for (u32 groups = 1;
		     strview_skip(&ahead, separators[i]) && strview_skip_any(&ahead, DIGITS) == 3;
		     groups++) {
			if (groups >= 2)
				*text = ahead;
		}
	}
}

/* Parses the digits of @number and ignores what separates them. Returns false on overflow. */
static bool parse_groups(struct strview number, u64 *value)
{
	char digits[20], *end = digits;

	for (; number.start < number.end; number.start++) {
		if (!is_digit(*number.start) || (*number.start == '0' && end == digits))
			continue;
		if (end == digits + sizeof(digits))
			return false;
		*end++ = *number.start;
	}
	*value = 0;
	return end == digits || strview_decimal((struct strview){ digits, end }, value);
}

static bool take_time(struct strview *line, u64 *time)
{
	bool quoted = strview_skip(line, "\"");
	struct strview number;
	size_t digits;

	strview_skip_any(line, BLANKS "+");
	number = *line;
	digits = strview_skip_any(line, DIGITS);
	if (digits <= 3)
		skip_groups(line);
	number.end = line->start;
	if (!parse_groups(number, time))
		return false;
	/* A column of whole numbers that went through floating point. */
	if (strview_skip(line, ".") && !strview_skip_any(line, "0"))
		return false;
	if (quoted)
		strview_skip_any(line, BLANKS);
	if (!digits || (quoted && !strview_skip(line, "\"")))
		return false;
	strview_skip(line, ":");
	return !strview_size(*line) || next_is(line, SEPARATORS);
}

/* Takes a time of day, alone or in brackets or quotes. */
static bool take_time_of_day(struct strview *line, struct time_of_day *time)
{
	struct strview rest = *line;

	strview_skip_any(&rest, "\"[");
	if (!time_of_day_take(&rest, time))
		return false;
	strview_skip_any(&rest, "\"]:");
	*line = rest;
	return true;
}

/* Returns a time of day on the clock of the trace. */
static u64 trace_time(const struct marks *marks, const struct time_of_day *time)
{
	u64 when = max(time_of_day_resolve(time, marks->realtime_ns), (s64)0);

	if (when >= marks->realtime_ns)
		return add_capped(marks->start_ns, when - marks->realtime_ns);
	return marks->start_ns - min(marks->start_ns, marks->realtime_ns - when);
}

/* What is left of a line, without the quotes of CSV. False if memory ran out. */
static bool take_label(struct marks *marks, struct strview *line, const char **label)
{
	bool quoted;
	char *to;

	strview_skip_any(line, SEPARATORS);
	strview_chop_any(line, SEPARATORS);
	quoted = strview_size(*line) >= 2 && *line->start == '"' && line->end[-1] == '"';
	if (quoted)
		*line = (struct strview){ line->start + 1, line->end - 1 };
	if (!strview_size(*line))
		return true;
	to = arena_alloc(&marks->labels, strview_size(*line) + 1);
	if (!to)
		return false;
	for (*label = to; strview_size(*line); to++) {
		*to = *line->start++;
		if (quoted && *to == '"')
			strview_skip(line, "\"");
	}
	*to = 0;
	return true;
}

/* Anything before the first mark that does not start like a number. */
static bool is_heading(const struct marks *marks, struct strview line)
{
	strview_skip_any(&line, "\"+-." BLANKS);
	return !marks->all.count && !next_is(&line, DIGITS);
}

static int parse_line(struct marks *marks, struct strview line, size_t number, const char *name,
		      struct tracedec_error *err)
{
	struct mark mark = { .line = number };
	struct strview whole, rest;
	struct time_of_day time;

	strview_skip(&line, "\ufeff");
	strview_skip_any(&line, SEPARATORS);
	whole = rest = line;
	strview_skip_any(&rest, SEPARATORS "\"\x1a");
	if (!strview_size(rest) || next_is(&line, "#"))
		return 0;
	if (take_time_of_day(&line, &time)) {
		if (!marks->realtime_ns)
			return fail(
				err, -EINVAL,
				"%s, line %zu has a time of day, but the trace has none; give CLOCK_MONOTONIC times in nanoseconds",
				name, number);
		mark.time_ns = trace_time(marks, &time);
	} else if (is_heading(marks, line)) {
		return 0;
	} else if (!take_time(&line, &mark.time_ns)) {
		return fail(
			err, -EINVAL,
			"%s, line %zu: \"%.*s\" does not start with a whole number of nanoseconds; write lines such as \"81234567890123 frame 7\"",
			name, number, (int)min(strview_size(whole), (size_t)QUOTED_LINE),
			whole.start);
	}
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
	struct strview text = { data, size ? (const char *)data + size : data };

	if (size && memchr(data, 0, size))
		return fail(err, -EINVAL, "%s is not text; a marks file has a time on each line",
			    name);
	for (size_t number = 1; strview_size(text); number++) {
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
