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
#define PHYSICAL_ADDRESS_WIDTH 16 /* no space is printed before it */

static size_t padded_width(struct strview word, const char *line_start)
{
	while (word.start > line_start && word.start[-1] == ' ')
		word.start--;
	return strview_size(word) + (word.start == line_start);
}

static bool parse_time(struct strview word, u64 *time)
{
	u64 seconds, unit = NSEC_PER_SEC;

	if (!strview_chop(&word, ":") || !strview_take_decimal(&word, &seconds) ||
	    seconds >= INT64_MAX / NSEC_PER_SEC || !strview_skip(&word, ".") || !strview_size(word))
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
static bool take_id(struct strview *word, u32 *id)
{
	bool negative = strview_skip(word, "-");
	u64 value;

	if (!strview_take_decimal(word, &value) || value > UINT32_MAX || (negative && value != 1))
		return false;
	*id = negative ? ID_UNKNOWN : value;
	return true;
}

static bool parse_ids(struct strview word, u32 *pid, u32 *tid)
{
	u32 first = ID_UNKNOWN, last;

	if (!take_id(&word, &last))
		return false;
	if (strview_skip(&word, "/")) {
		first = last;
		if (!take_id(&word, &last))
			return false;
	}
	if (strview_size(word))
		return false;
	*pid = first;
	*tid = last;
	return true;
}

static bool parse_cpu(struct strview word, u32 *cpu)
{
	u32 value;

	if (!strview_skip(&word, "[") || !strview_chop(&word, "]") || strview_size(word) < 3 ||
	    !take_id(&word, &value) || strview_size(word))
		return false;
	*cpu = value < MAX_CPUS ? value : ID_UNKNOWN;
	return true;
}

static bool is_id_or_cpu(struct strview word)
{
	u32 ignored;

	return parse_ids(word, &ignored, &ignored) || parse_cpu(word, &ignored);
}

static bool is_made_of(struct strview word, const char *letters)
{
	for (const char *at = word.start; at < word.end; at++)
		if (!*at || !strchr(letters, *at))
			return false;
	return strview_size(word);
}

/* Drops the fields of -F +misc and -F +tod from the end of @lead. */
static void drop_extras(struct strview *lead)
{
	struct strview rest = *lead, word = strview_take_last_word(&rest);

	if (strview_size(word) >= strlen("00:00:00") && word.start[2] == ':' &&
	    is_made_of(word, "0123456789:.") &&
	    is_made_of(strview_take_last_word(&rest), "0123456789-")) {
		*lead = rest;
		word = strview_take_last_word(&rest);
	}
	if (strview_size(word) <= 3 && is_made_of(word, "KUHGgMESp")) {
		struct strview before = rest;

		if (is_id_or_cpu(strview_take_last_word(&before)))
			*lead = rest;
	}
}

/* Reads all that comes before the time. Returns whether it had an id or a CPU. */
static bool parse_lead(struct strview lead, u32 fields, struct script_header *header)
{
	struct strview rest, word;
	bool found = false;

	drop_extras(&lead);
	rest = lead;
	word = strview_take_last_word(&rest);
	if (parse_cpu(word, &header->cpu)) {
		found = true;
		lead = rest;
		word = strview_take_last_word(&rest);
	}
	if ((fields & SCRIPT_IDS) && parse_ids(word, &header->pid, &header->tid)) {
		header->unpadded_id = header->pid == ID_UNKNOWN && strview_ends(rest, " ") &&
				      padded_width(word, lead.start) < ID_WIDTH;
		header->has_id = true;
		found = true;
		lead = rest;
	}
	header->comm = strview_trim(lead);
	return found;
}

/* With no time between them, a period must be told from a thread's id. */
static bool parse_untimed_lead(struct strview lead, u32 fields, struct script_header *header)
{
	struct strview rest = lead, word = strview_take_last_word(&rest);
	struct strview earlier = rest, before = strview_take_last_word(&earlier);
	u64 period, ignored;

	if (!strview_decimal(word, &period))
		return parse_lead(lead, fields, header);
	if (padded_width(word, lead.start) < PERIOD_WIDTH &&
	    (!is_id_or_cpu(before) || strview_decimal(before, &ignored)))
		return parse_lead(lead, fields, header) && strview_size(header->comm);
	header->period = period;
	return parse_lead(rest, fields, header) || strview_size(header->comm);
}

static bool is_event(struct strview word)
{
	return strview_size(word) > 1 && word.end[-1] == ':';
}

static bool is_side_band(struct strview word)
{
	/* "DEFERRED CALLCHAIN" comes with --no-merge-callchains, and is no sample. */
	return strview_starts(word, "PERF_RECORD_") || strview_is(word, "DEFERRED");
}

static void parse_event(struct strview rest, struct script_header *header)
{
	struct strview word;

	header->details = rest;
	word = strview_take_word(&rest);
	header->is_side_band = is_side_band(word);
	if (strview_is(word, "raw")) /* "raw 0x3c:" */
		word.end = strview_take_word(&rest).end;
	if (is_event(word) && !header->is_side_band) {
		header->event = (struct strview){ word.start, word.end - 1 };
		header->details = rest;
	}
}

static void parse_after_time(struct strview rest, struct script_header *header)
{
	struct strview after = rest, word = strview_take_word(&after);
	struct strview ahead = after;
	u64 period;

	if (strview_decimal(word, &period) &&
	    (word.end - rest.start < ADDRESS_WIDTH || is_event(strview_take_word(&ahead)))) {
		header->period = period;
		rest = after;
	}
	parse_event(rest, header);
}

/* "4K" or "N/A", from -F +data_page_size and +code_page_size. */
static bool is_page_size(struct strview word)
{
	u64 ignored;

	return strview_is(word, "N/A") || (strview_take_decimal(&word, &ignored) &&
					   strview_size(word) == 1 && is_made_of(word, "KMGT"));
}

/* Can @rest follow the address of -F +phys_addr? Unlike a frame's, that address has no symbol. */
static bool follows_physical_address(struct strview rest)
{
	struct strview word = strview_take_word(&rest);

	return !strview_size(word) || script_is_trailer(word);
}

/* From the last word that is padded like an address; -F +addr puts another before it. */
static struct strview find_frame(struct strview text)
{
	struct strview frame = { text.end, text.end }, rest = text, word;
	bool has_symbol = false;
	u64 address;

	while (strview_size(word = strview_take_word(&rest))) {
		size_t width = strview_hex(word, &address) ? padded_width(word, text.start) : 0;
		bool is_physical = has_symbol && width == PHYSICAL_ADDRESS_WIDTH &&
				   follows_physical_address(rest);
		bool is_address = width >= ADDRESS_WIDTH;

		/* The target of a branch, registers, instructions and pages come after the frame. */
		if (strview_size(frame) &&
		    (strview_is(word, "=>") || script_is_trailer(word) || is_physical)) {
			frame.end = word.start;
			break;
		}
		if (is_address)
			frame.start = word.start;
		has_symbol = !is_address && strview_size(frame);
	}
	return frame;
}

bool script_is_trailer(struct strview word)
{
	return strview_starts(word, "ABI:") || strview_is(word, "ilen:") ||
	       strview_is(word, "insn:") || strview_is(word, "IPC:") || is_page_size(word) ||
	       (strview_starts(word, "0x") && strview_find(word, "/0x"));
}

bool script_is_physical_address(struct strview line)
{
	struct strview rest = line, word = strview_take_word(&rest);
	u64 address;

	return strview_hex(word, &address) && word.end - line.start == PHYSICAL_ADDRESS_WIDTH &&
	       follows_physical_address(rest);
}

struct strview script_header_frame(const struct script_header *header)
{
	struct strview frame = find_frame(header->details), rest = strview_trim(header->details);
	u64 address;

	/* The padding may have been squeezed out. */
	if (!strview_size(frame) && strview_ends(rest, ")") &&
	    strview_hex(strview_take_word(&rest), &address) &&
	    (strview_find(rest, " (/") || strview_find(rest, " ([")))
		return strview_trim(header->details);
	return frame;
}

enum script_match script_header_parse(struct strview line, u32 fields, struct script_header *header)
{
	struct strview rest = line, previous = {}, event = {}, frame;
	bool after_number = false, found;

	*header = (struct script_header){
		.period = 1,
		.pid = ID_UNKNOWN,
		.tid = ID_UNKNOWN,
		.cpu = ID_UNKNOWN,
	};
	for (int i = 0; i < MAX_LEADING_WORDS && strview_size(rest); i++) {
		struct strview word = strview_take_word(&rest);

		if (is_event(word) && parse_time(word, &header->time)) {
			found = parse_lead((struct strview){ line.start, word.start }, fields,
					   header);
			header->has_time = true;
			parse_after_time(rest, header);
			return found || strview_size(header->event) ? SCRIPT_CERTAIN :
								      SCRIPT_LIKELY;
		}
		/* A name such as "tmux: server" has a colon too, but no number before it. */
		if ((fields & SCRIPT_EVENTS) && !after_number &&
		    (is_event(word) || is_side_band(word))) {
			u64 ignored;

			after_number =
				is_id_or_cpu(previous) || strview_decimal(previous, &ignored);
			if (after_number || !event.start || event.start == previous.start)
				event = word;
		}
		previous = word;
	}

	frame = find_frame(line);
	if (event.start && event.start < frame.start) {
		found = parse_untimed_lead((struct strview){ line.start, event.start }, fields,
					   header);
		parse_event((struct strview){ event.start, line.end }, header);
		return found || header->is_side_band ? SCRIPT_CERTAIN : SCRIPT_LIKELY;
	}
	rest = (struct strview){ line.start, frame.start };
	while (strview_size(rest) && is_blank(rest.end[-1]))
		rest.end--;
	parse_untimed_lead(rest, fields, header);
	header->details = (struct strview){ rest.end, line.end };
	return strview_size(frame) ? SCRIPT_LIKELY : SCRIPT_NO_MATCH;
}
