// SPDX-License-Identifier: GPL-2.0-only
/*
 * perf's builtin-script.c prints these fields, in this order, and -F leaves out any of them:
 *
 *	comm pid/tid [cpu] misc date time-of-day time: period event: details address symbol (module)
 *
 * The thread's name is free text, so the line is read outwards from an anchor: the time, else the
 * event, else the address. Where two fields look alike, the width that perf pads them to decides.
 */
#include "import/perf_script/header.h"

#define MAX_LEADING_WORDS 24
/* With the space before them. */
#define ID_WIDTH 6
#define PERIOD_WIDTH 11
#define ADDRESS_WIDTH 17

static size_t padded_width(struct chars word, const char *line_start)
{
	while (word.start > line_start && word.start[-1] == ' ')
		word.start--;
	return chars_size(word) + (word.start == line_start);
}

static bool parse_time(struct chars word, u64 *time)
{
	u64 seconds, unit = NSEC_PER_SEC;

	if (!chars_chop(&word, ":") || !chars_take_decimal(&word, &seconds) ||
	    seconds >= INT64_MAX / NSEC_PER_SEC || !chars_skip(&word, ".") || !chars_size(word))
		return false;
	seconds *= NSEC_PER_SEC;
	for (; word.start < word.end; word.start++) {
		if (!is_digit(*word.start))
			return false;
		unit /= 10;
		seconds += unit * (*word.start - '0');
	}
	*time = seconds;
	return true;
}

/* perf prints -1 for an id that it does not know. */
static bool take_id(struct chars *word, u32 *id)
{
	bool negative = chars_skip(word, "-");
	u64 value;

	if (!chars_take_decimal(word, &value) || value > UINT32_MAX || (negative && value != 1))
		return false;
	*id = negative ? ID_UNKNOWN : value;
	return true;
}

static bool parse_ids(struct chars word, u32 *pid, u32 *tid)
{
	u32 first = ID_UNKNOWN, last;

	if (!take_id(&word, &last))
		return false;
	if (chars_skip(&word, "/")) {
		first = last;
		if (!take_id(&word, &last))
			return false;
	}
	if (chars_size(word))
		return false;
	*pid = first;
	*tid = last;
	return true;
}

static bool parse_cpu(struct chars word, u32 *cpu)
{
	u32 value;

	if (!chars_skip(&word, "[") || !chars_chop(&word, "]") || chars_size(word) < 3 ||
	    !take_id(&word, &value) || chars_size(word))
		return false;
	*cpu = value < MAX_CPUS ? value : ID_UNKNOWN;
	return true;
}

static bool is_id_or_cpu(struct chars word)
{
	u32 ignored;

	return parse_ids(word, &ignored, &ignored) || parse_cpu(word, &ignored);
}

static bool is_made_of(struct chars word, const char *letters)
{
	for (const char *at = word.start; at < word.end; at++)
		if (!*at || !strchr(letters, *at))
			return false;
	return chars_size(word);
}

/* Drops the fields of -F +misc and -F +tod from the end of @lead. */
static void drop_extras(struct chars *lead)
{
	struct chars rest = *lead, word = chars_take_last_word(&rest);

	if (chars_size(word) >= strlen("00:00:00") && word.start[2] == ':' &&
	    is_made_of(word, "0123456789:.") &&
	    is_made_of(chars_take_last_word(&rest), "0123456789-")) {
		*lead = rest;
		word = chars_take_last_word(&rest);
	}
	if (chars_size(word) <= 3 && is_made_of(word, "KUHGgMESp")) {
		struct chars before = rest;

		if (is_id_or_cpu(chars_take_last_word(&before)))
			*lead = rest;
	}
}

/* Reads all that comes before the time. Returns whether it had an id or a CPU. */
static bool parse_lead(struct chars lead, u32 fields, struct script_header *header)
{
	struct chars rest, word;
	bool found = false;

	drop_extras(&lead);
	rest = lead;
	word = chars_take_last_word(&rest);
	if (parse_cpu(word, &header->cpu)) {
		found = true;
		lead = rest;
		word = chars_take_last_word(&rest);
	}
	if ((fields & SCRIPT_IDS) && parse_ids(word, &header->pid, &header->tid)) {
		header->unpadded_id = header->pid == ID_UNKNOWN && chars_ends(rest, " ") &&
				      padded_width(word, lead.start) < ID_WIDTH;
		header->has_id = true;
		found = true;
		lead = rest;
	}
	header->comm = chars_trim(lead);
	return found;
}

/* With no time between them, a period must be told from a thread's id. */
static bool parse_untimed_lead(struct chars lead, u32 fields, struct script_header *header)
{
	struct chars rest = lead, word = chars_take_last_word(&rest);
	struct chars earlier = rest, before = chars_take_last_word(&earlier);
	u64 period, ignored;

	if (!chars_decimal(word, &period))
		return parse_lead(lead, fields, header);
	if (padded_width(word, lead.start) < PERIOD_WIDTH &&
	    (!is_id_or_cpu(before) || chars_decimal(before, &ignored)))
		return parse_lead(lead, fields, header) && chars_size(header->comm);
	header->period = period;
	return parse_lead(rest, fields, header) || chars_size(header->comm);
}

static bool is_event(struct chars word)
{
	return chars_size(word) > 1 && word.end[-1] == ':';
}

static bool is_side_band(struct chars word)
{
	return chars_starts(word, "PERF_RECORD_");
}

static void parse_event(struct chars rest, struct script_header *header)
{
	struct chars word;

	header->details = rest;
	word = chars_take_word(&rest);
	header->is_side_band = is_side_band(word);
	if (chars_is(word, "raw")) /* "raw 0x3c:" */
		word.end = chars_take_word(&rest).end;
	if (is_event(word) && !header->is_side_band) {
		header->event = (struct chars){ word.start, word.end - 1 };
		header->details = rest;
	}
}

static void parse_after_time(struct chars rest, struct script_header *header)
{
	struct chars after = rest, word = chars_take_word(&after);
	struct chars ahead = after;
	u64 period;

	if (chars_decimal(word, &period) &&
	    (word.end - rest.start < ADDRESS_WIDTH || is_event(chars_take_word(&ahead)))) {
		header->period = period;
		rest = after;
	}
	parse_event(rest, header);
}

/* From the last word that is padded like an address; -F +addr puts another before it. */
static struct chars find_frame(struct chars text)
{
	struct chars frame = { text.end, text.end }, rest = text, word;
	u64 address;

	while (chars_size(word = chars_take_word(&rest))) {
		/* The target of a branch, registers and instructions come after the frame. */
		if (chars_size(frame) && (chars_is(word, "=>") || script_is_trailer(word))) {
			frame.end = word.start;
			break;
		}
		if (chars_hex(word, &address) && padded_width(word, text.start) >= ADDRESS_WIDTH)
			frame.start = word.start;
	}
	return frame;
}

bool script_is_trailer(struct chars word)
{
	return chars_starts(word, "ABI:") || chars_is(word, "ilen:") || chars_is(word, "insn:") ||
	       chars_is(word, "IPC:") || (chars_starts(word, "0x") && chars_find(word, "/0x"));
}

struct chars script_header_frame(const struct script_header *header)
{
	struct chars frame = find_frame(header->details), rest = chars_trim(header->details);
	u64 address;

	/* The padding may have been squeezed out. */
	if (!chars_size(frame) && chars_ends(rest, ")") &&
	    chars_hex(chars_take_word(&rest), &address) &&
	    (chars_find(rest, " (/") || chars_find(rest, " ([")))
		return chars_trim(header->details);
	return frame;
}

enum script_match script_header_parse(struct chars line, u32 fields, struct script_header *header)
{
	struct chars rest = line, previous = {}, event = {}, frame;
	bool after_number = false, found;

	*header = (struct script_header){
		.period = 1,
		.pid = ID_UNKNOWN,
		.tid = ID_UNKNOWN,
		.cpu = ID_UNKNOWN,
	};
	for (int i = 0; i < MAX_LEADING_WORDS && chars_size(rest); i++) {
		struct chars word = chars_take_word(&rest);

		if (is_event(word) && parse_time(word, &header->time)) {
			found = parse_lead((struct chars){ line.start, word.start }, fields,
					   header);
			header->has_time = true;
			parse_after_time(rest, header);
			return found || chars_size(header->event) ? SCRIPT_CERTAIN : SCRIPT_LIKELY;
		}
		/* A name such as "tmux: server" has a colon too, but no number before it. */
		if ((fields & SCRIPT_EVENTS) && !after_number &&
		    (is_event(word) || is_side_band(word))) {
			u64 ignored;

			after_number = is_id_or_cpu(previous) || chars_decimal(previous, &ignored);
			if (after_number || !event.start || event.start == previous.start)
				event = word;
		}
		previous = word;
	}

	frame = find_frame(line);
	if (event.start && event.start < frame.start) {
		found = parse_untimed_lead((struct chars){ line.start, event.start }, fields,
					   header);
		parse_event((struct chars){ event.start, line.end }, header);
		return found || header->is_side_band ? SCRIPT_CERTAIN : SCRIPT_LIKELY;
	}
	rest = (struct chars){ line.start, frame.start };
	while (chars_size(rest) && is_blank(rest.end[-1]))
		rest.end--;
	parse_untimed_lead(rest, fields, header);
	header->details = (struct chars){ rest.end, line.end };
	return chars_size(frame) ? SCRIPT_LIKELY : SCRIPT_NO_MATCH;
}
