// SPDX-License-Identifier: GPL-2.0-only
/*
 * An event is a header and the frame lines up to the next header or blank line.
 *
 * Most of the text is frame lines, and a function is mostly called from where it was called last
 * time. So before a line is even looked for, the text is compared with the line that last followed
 * the previous one.
 */
#include <linux/perf_event.h>
#include <stdio.h>

#include "base/array.h"
#include "import/perf_script/frame.h"
#include "import/perf_script/parser.h"
#include "import/perf_script/sched.h"

#define MAX_NAME 256 /* of a thread or an event; the rest is dropped */

struct script_parser {
	struct script_layout layout;
	struct frame_cache cache;
	struct named_frame unreadable; /* stands in for a frame line that was skipped */

	/* The block. */
	struct strview text; /* what is left of it */
	struct script_stats *stats;
	struct record_sink *sink;
	struct tracedec_error *err;

	/* The event. */
	bool in_event;
	bool past_frames; /* the lines that start with a tab are something else */
	bool has_hole; /* the last frame line was skipped */
	struct script_header header;
	struct strview source; /* a source line that follows the header itself */
	enum tracedec_verdict verdict;
	u32 depth;
	struct frame_line *lines[MAX_SCRIPT_DEPTH]; /* NULL for a hole */
	ARRAY(struct named_frame *) frames;
};

struct script_parser *script_parser_new(const struct script_layout *layout)
{
	struct script_parser *parser = calloc(1, sizeof(*parser));

	if (parser) {
		parser->layout = *layout;
		parser->cache.exported = layout->exported;
		parser->unreadable = (struct named_frame){ "", "", "", "", "", .address = 0 };
	}
	return parser;
}

void script_parser_free(struct script_parser *parser)
{
	if (!parser)
		return;
	frame_cache_free(&parser->cache);
	array_free(&parser->frames);
	free(parser);
}

static const char *copy_name(char *to, size_t room, struct strview name)
{
	size_t size = min(strview_size(name), room - 1);

	if (!size)
		return NULL;
	*(char *)mempcpy(to, name.start, size) = '\0';
	return to;
}

static void skip_line(struct script_parser *parser, struct strview line)
{
	struct script_stats *stats = parser->stats;

	if (!stats->skipped)
		copy_name(stats->excerpt, sizeof(stats->excerpt), strview_trim(line));
	if (stats->skipped < MAX_LISTED_LINES)
		stats->first_skipped[stats->skipped] = stats->lines;
	stats->skipped++;
}

/* perf stops at the limit in the kernel, over both halves, or when it unwinds the user's itself. */
static bool at_depth_limit(const struct script_parser *parser)
{
	u32 total = 0, user = 0;

	if (parser->depth < PERF_MAX_STACK_DEPTH || parser->layout.exported)
		return false;
	for (u32 i = 0; i < parser->depth; i++) {
		const struct frame_line *line = parser->lines[i];
		const struct frame_line *next = i + 1 < parser->depth ? parser->lines[i + 1] : NULL;

		if (line && next && line->nr_frames == 1 && line->frames->inlined &&
		    line->frames->address == next->frames->address)
			continue;
		total++;
		user += !line || line->frames->code != TRACEDEC_CODE_KERNEL;
	}
	return total == PERF_MAX_STACK_DEPTH || user == PERF_MAX_STACK_DEPTH;
}

/* With holes or inlined frames. It goes from the root, since those are in their callers' modules. */
static int list_odd_frames(struct script_parser *parser, struct raw_stack *stack)
{
	struct named_frame **to, *outer = NULL;
	size_t count = 0;

	for (u32 i = 0; i < parser->depth; i++)
		count += parser->lines[i] ? parser->lines[i]->nr_frames : 1;
	if (!array_reserve(&parser->frames, count))
		return -ENOMEM;
	to = parser->frames.items + count;
	for (u32 i = parser->depth; i--; outer = *to) {
		struct frame_line *line = parser->lines[i];

		if (unlikely(!line)) {
			*--to = &parser->unreadable;
		} else if (unlikely(line->frames->inlined) && !line->frames->path[0] && outer &&
			   outer->address == line->frames->address) {
			*--to = frame_cache_place(&parser->cache, line, outer);
			if (!*to)
				return -ENOMEM;
		} else {
			for (u32 k = line->nr_frames; k--;)
				*--to = &line->frames[k];
		}
	}
	stack->named = to;
	stack->nr_named = count;
	return 0;
}

static int build_stack(struct script_parser *parser, struct raw_stack *stack)
{
	*stack = (struct raw_stack){ .flags = STACK_NAMED, .verdict = parser->verdict };
	if (parser->depth && parser->lines[parser->depth - 1] &&
	    parser->lines[parser->depth - 1]->mark != TRACEDEC_UNCHECKED)
		stack->verdict = parser->lines[--parser->depth]->mark;
	else if (at_depth_limit(parser))
		stack->verdict = TRACEDEC_TRUNCATED;

	if (!array_reserve(&parser->frames, parser->depth + 1))
		return -ENOMEM;
	stack->named = parser->frames.items;
	stack->nr_named = parser->depth;
	for (u32 i = 0; i < parser->depth; i++) {
		if (unlikely(!parser->lines[i] || parser->lines[i]->frames->inlined))
			return list_odd_frames(parser, stack);
		parser->frames.items[i] = parser->lines[i]->frames;
	}
	return 0;
}

/* A sample without a call chain has its one frame in the header. */
static int take_header_frame(struct script_parser *parser)
{
	struct strview frame = script_header_frame(&parser->header);
	int ret;

	if (!strview_size(frame))
		return 0;
	if (parser->source.end && frame.end == parser->header.details.end)
		frame.end = parser->source.end;
	ret = frame_cache_get(&parser->cache, frame, &parser->lines[0]);
	parser->depth = ret > 0;
	return min(ret, 0);
}

static struct record record_of(const struct script_header *header, char *comm)
{
	struct record record = {
		.type = RECORD_SAMPLE,
		.cpu = header->cpu,
		.time = header->time,
		.pid = header->pid,
		.tid = header->tid,
		.comm = copy_name(comm, MAX_NAME, header->comm),
	};

	/* The ids of a task outside perf's PID namespace are 0 too, but it is not idle. */
	if (!record.tid && (!record.comm || strview_starts(header->comm, "swapper")))
		record.pid = TRACECAP_PID_IDLE;
	else if (!record.tid)
		record.pid = record.tid = ID_UNKNOWN;
	return record;
}

static void count_loss(struct script_parser *parser)
{
	struct strview rest = parser->header.details;
	u64 count;

	if (strview_is(strview_take_word(&rest), "PERF_RECORD_LOST") &&
	    strview_decimal(strview_take_last_word(&rest), &count))
		parser->stats->lost += count;
}

static int put_sample(struct script_parser *parser, struct record *record, struct raw_stack *stack)
{
	char event[MAX_NAME];

	if ((!parser->depth && take_header_frame(parser)) || build_stack(parser, stack))
		return fail_memory(parser->err);
	if (stack->nr_named || stack->verdict != TRACEDEC_UNCHECKED)
		record->stack = stack;
	record->sample = (struct sample_record){
		.period = parser->header.period,
		.counter_name = copy_name(event, sizeof(event), parser->header.event) ?: "samples",
	};
	return parser->sink->put(parser->sink, record, parser->err);
}

static int end_event(struct script_parser *parser)
{
	char comm[MAX_NAME], next_comm[MAX_NAME];
	struct raw_stack stack;
	struct record record;
	struct strview next;
	int ret = 0;

	if (!parser->in_event)
		return 0;
	parser->in_event = false;
	parser->stats->last_time = parser->header.time;
	script_sched_identify(&parser->header);
	record = record_of(&parser->header, comm);
	if (parser->header.is_side_band)
		count_loss(parser);
	else
		ret = put_sample(parser, &record, &stack);
	if (ret || !script_sched_parse(&parser->header, &record, &next))
		return ret;
	if (record.type == RECORD_SWITCH)
		record.sched.next_comm = copy_name(next_comm, sizeof(next_comm), next);
	return parser->sink->put(parser->sink, &record, parser->err);
}

/* Takes the line of -F +srcline that follows a frame, if there is one. */
static struct strview take_source_line(struct script_parser *parser)
{
	struct strview rest = parser->text, line;
	struct script_header header;

	if (!strview_starts(rest, "  ") || strview_starts(rest, "   "))
		return (struct strview){};
	line = strview_take_line(&rest);
	if (script_is_frame(line) || script_layout_header(&parser->layout, line, false, &header))
		return (struct strview){};
	parser->text = rest;
	parser->stats->lines++;
	return line;
}

static int start_event(struct script_parser *parser, const struct script_header *header)
{
	int ret = end_event(parser);

	frame_cache_trim(&parser->cache);
	parser->in_event = true;
	parser->past_frames = header->is_side_band;
	parser->has_hole = false;
	parser->header = *header;
	parser->source = (struct strview){};
	parser->verdict = TRACEDEC_UNCHECKED;
	parser->depth = 0;
	return ret;
}

static void follow_known_callers(struct script_parser *parser, const struct frame_line *line)
{
	const char *at = parser->text.start, *end = parser->text.end;
	struct frame_line *caller;
	u32 depth = parser->depth;
	u64 lines = 0;

	/* What starts with a space may be a source line, which would belong to the frame. */
	while ((caller = line->caller) && depth < MAX_SCRIPT_DEPTH &&
	       (size_t)(end - at) > caller->size && !memcmp(at, caller->text, caller->size) &&
	       at[caller->size] != ' ') {
		parser->lines[depth++] = caller;
		at += caller->size;
		lines += caller->nr_lines;
		line = caller;
	}
	parser->text.start = at;
	parser->depth = depth;
	parser->stats->lines += lines;
}

/* Is this the last line of a file that was cut off before the line's module? */
static bool is_cut_off(const struct script_parser *parser, const struct frame_line *line)
{
	const struct frame_line *callee = parser->depth ? parser->lines[parser->depth - 1] : NULL;

	if (strview_size(parser->text) || parser->text.end[-1] == '\n')
		return false;
	return !line || (!line->has_module && (!callee || callee->has_module));
}

static int add_frame(struct script_parser *parser, struct strview text)
{
	struct frame_line *line = NULL;
	struct strview first = text;
	int ret;

	take_source_line(parser);
	if (parser->depth + parser->has_hole >= MAX_SCRIPT_DEPTH) {
		parser->verdict = TRACEDEC_TRUNCATED;
		return 0;
	}
	text.end = parser->text.start;
	ret = frame_cache_get(&parser->cache, text, &line);
	if (ret < 0)
		return fail_memory(parser->err);
	if (is_cut_off(parser, line)) {
		parser->verdict = TRACEDEC_TRUNCATED;
		parser->stats->cut = true;
		return 0;
	}
	if (!ret && strview_is(strview_trim(first), "tracing data:")) { /* simpleperf's */
		parser->past_frames = true;
		return 0;
	}
	if (!ret) {
		skip_line(parser, first);
		parser->has_hole = true;
		return 0;
	}

	if (parser->has_hole)
		parser->lines[parser->depth++] = NULL;
	else if (parser->depth && text.end[-1] == '\n')
		parser->lines[parser->depth - 1]->caller = line;
	parser->has_hole = false;
	parser->lines[parser->depth++] = line;
	follow_known_callers(parser, line);
	return 0;
}

/* Comments, the lines of -F +srccode, and the fields that follow a call chain. */
static bool is_annotation(struct strview line)
{
	return *line.start == '#' || *line.start == '|' ||
	       script_is_trailer(strview_take_word(&line));
}

static int parse_line(struct script_parser *parser, struct strview line, bool after_blank)
{
	bool has_tab = *line.start == '\t';
	struct script_header header;
	int ret;

	if (has_tab && parser->in_event)
		return parser->past_frames ? 0 : add_frame(parser, line);
	if (parser->in_event && parser->layout.style != SCRIPT_LINES &&
	    script_is_physical_address(line))
		return 0;
	if (script_layout_header(&parser->layout, line, after_blank, &header)) {
		ret = start_event(parser, &header);
		if (ret || has_tab)
			return ret ?: add_frame(parser, line);
		parser->source = take_source_line(parser);
		return 0;
	}
	if (is_annotation(line))
		return 0;

	/* Without its tab a frame must be whole, or any line that starts with a number would do. */
	if (parser->in_event && script_is_frame(line) &&
	    (is_blank(*line.start) || strview_ends(strview_trim(line), ")")))
		return add_frame(parser, line);
	skip_line(parser, line);
	parser->stats->cut |= line.end == parser->text.end;
	return 0;
}

int script_parse(struct script_parser *parser, struct strview text, struct script_stats *stats,
		 struct record_sink *sink, struct tracedec_error *err)
{
	bool after_blank = true;
	int ret = 0;

	parser->text = text;
	parser->stats = stats;
	parser->sink = sink;
	parser->err = err;
	parser->in_event = false;
	while (!ret && strview_size(parser->text)) {
		struct strview line = strview_take_line(&parser->text);

		stats->lines++;
		if (!strview_size(strview_trim(line))) {
			struct strview ahead = parser->text;

			strview_take_line(&ahead); /* the next header */
			frame_cache_prefetch_slots(&parser->cache, ahead);
			ret = end_event(parser);
			frame_cache_prefetch_lines(&parser->cache);
			after_blank = true;
		} else {
			ret = parse_line(parser, line, after_blank);
			after_blank &= !parser->in_event;
		}
	}
	return ret ?: end_event(parser);
}
