// SPDX-License-Identifier: GPL-2.0-only
/*
 * The text does not say which fields it has. With most choices of -F a header cannot be mistaken,
 * and anything else between two headers is a frame or a fault. With few fields a header may be any
 * text, such as a bare thread name, so it is known only by its place.
 *
 * Whether a line starts an event depends on that line and the one before it, and no more. That is
 * what lets the text be cut into blocks from behind.
 */
#include "import/perf_script/frame.h"
#include "import/perf_script/layout.h"

#define MAX_DETECTED_LINES 2000
#define COMM_WIDTH 16

struct line_counts {
	size_t lines; /* that are neither blank nor comments */
	size_t certain;
	size_t padded; /* likely headers, laid out as perf does without call chains */
	size_t addresses; /* such lines that start with an address, and so may be frames */
	size_t frames; /* that start with a tab */
	size_t paragraphs; /* runs of those */
	size_t headed; /* such runs that directly follow another line */
	size_t padded_ids;
	size_t without_id;
	size_t without_anchor; /* headers that have neither a time nor an event */
	bool exported;
};

/* A thread's name may start with '#' too, but then the line has a time. */
static bool is_comment(struct strview line, u32 fields)
{
	struct script_header header;

	if (!strview_starts(line, "#"))
		return false;
	script_header_parse(line, fields, &header);
	return !header.has_time || strview_starts(line, "# ");
}

static bool is_padded(struct strview line, const struct script_header *header)
{
	return strview_size(script_header_frame(header)) ||
	       (header->comm.end && header->comm.end - line.start == COMM_WIDTH &&
		strview_starts(line, " ")) ||
	       (header->has_time && !strview_size(header->comm));
}

static void count_header(struct line_counts *counts, struct strview line, u32 fields,
			 bool before_frame)
{
	struct script_header header;
	enum script_match match = script_header_parse(line, fields, &header);

	if (match == SCRIPT_CERTAIN) {
		counts->certain++;
	} else if (match == SCRIPT_LIKELY && !before_frame && is_padded(line, &header)) {
		if (script_is_frame(line)) {
			counts->addresses++;
			return;
		}
		counts->padded++;
	} else if (!before_frame) {
		return;
	}
	counts->without_id += !header.has_id;
	counts->padded_ids += header.has_id && !header.unpadded_id;
	counts->without_anchor += !header.has_time && !strview_size(header.event);
}

static struct line_counts count_lines(struct strview text, u32 fields)
{
	bool after_blank = true, in_chain = false;
	struct line_counts counts = {};

	while (strview_size(text) && (counts.lines < MAX_DETECTED_LINES || !counts.certain)) {
		struct strview line = strview_take_line(&text);

		counts.exported |= strview_starts(line, SCRIPT_EXPORT_COMMENT);
		if (!strview_size(strview_trim(line)) || is_comment(line, fields)) {
			after_blank = true;
			in_chain = false;
			continue;
		}
		counts.lines++;
		if (*line.start != '\t') {
			if (!in_chain)
				count_header(&counts, line, fields, strview_starts(text, "\t"));
		} else if (script_is_frame(line)) {
			counts.frames++;
			counts.paragraphs += !in_chain;
			counts.headed += !in_chain && !after_blank;
			in_chain = true;
		}
		after_blank = false;
	}
	return counts;
}

bool script_layout_detect(struct strview text, struct script_layout *layout)
{
	const u32 all = SCRIPT_IDS | SCRIPT_EVENTS;
	struct line_counts counts = count_lines(text, all);

	/* If a fair share of the headers lack a field, the others only seem to have it. */
	*layout = (struct script_layout){ SCRIPT_HEADERS, all, true, counts.exported };
	if (!counts.padded_ids && counts.without_id > counts.certain / 8)
		layout->fields &= ~SCRIPT_IDS;
	if (counts.without_anchor > counts.certain)
		layout->fields &= ~SCRIPT_EVENTS;
	if (layout->fields != all)
		counts = count_lines(text, layout->fields);

	if (counts.certain > counts.paragraphs / 2 && counts.certain > counts.padded / 2)
		return true;
	if (counts.frames && counts.frames >= counts.lines / 4) {
		layout->style = SCRIPT_PARAGRAPHS;
		layout->has_headers = counts.headed > counts.paragraphs / 2;
		return true;
	}
	if (counts.padded + counts.addresses > counts.lines / 4) {
		layout->style = SCRIPT_LINES;
		return true;
	}
	return counts.certain;
}

bool script_layout_header(const struct script_layout *layout, struct strview line, bool after_blank,
			  struct script_header *header)
{
	enum script_match match;

	if (!strview_size(strview_trim(line)) || is_comment(line, layout->fields))
		return false;
	if (*line.start == '\t') {
		if (layout->has_headers || !after_blank)
			return false;
		script_header_parse((struct strview){ line.start, line.start }, 0, header);
		return true;
	}
	match = script_header_parse(line, layout->fields, header);
	switch (layout->style) {
	case SCRIPT_PARAGRAPHS:
		return layout->has_headers && (after_blank || match == SCRIPT_CERTAIN);
	case SCRIPT_LINES:
		return match != SCRIPT_NO_MATCH;
	default:
		return match == SCRIPT_CERTAIN;
	}
}

/* Takes the last line of @text, which ends in a newline. */
static struct strview take_last_line(struct strview *text)
{
	struct strview line = { text->start, text->end - 1 };
	const char *newline = memrchr(line.start, '\n', strview_size(line));

	if (newline)
		line.start = newline + 1;
	text->end = line.start;
	return line;
}

const char *script_layout_last_event(const struct script_layout *layout, struct strview text)
{
	const char *newline = memrchr(text.start, '\n', strview_size(text));
	struct script_header header;
	struct strview line;

	if (!newline)
		return text.start;
	text.end = newline + 1;
	for (line = take_last_line(&text); strview_size(text);) {
		struct strview before = take_last_line(&text);

		if (script_layout_header(layout, line, !strview_size(strview_trim(before)),
					 &header))
			return line.start;
		line = before;
	}
	return text.start;
}
