// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reader of perf script text. It reads a fixed number of bytes, looks back from their end for
 * the start of an event, and carries what follows that over to the next block. So it never parses
 * the bulk of the text, and the cuts depend on the content alone. Line numbers are known only once
 * the workers have counted, and are added up as the blocks come back in order.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "import/foreign.h"
#include "import/note.h"
#include "import/perf_script/perf_script.h"
#include "import/perf_script/parser.h"
#include "trace/text_input.h"

#define BLOCK_BYTES (512 * KIB)
#define MAX_EVENT_BYTES (32 * MIB)

struct script_block {
	struct block block;
	struct script_block *next_spare;
	struct buffer text;
	struct script_stats stats;
};

struct script {
	struct source source;
	struct text_input input;
	struct script_layout layout;
	struct script_block *filling; /* starts with an event */
	struct script_block *spare;
	struct script_stats stats;
	bool announced;
};

static struct script *script_of(struct source *source)
{
	return container_of(source, struct script, source);
}

static struct strview text_of(const struct script_block *block)
{
	const char *start = (const char *)block->text.data;

	return (struct strview){ start, start + block->text.size };
}

static struct script_block *get_block(struct script *script)
{
	struct script_block *block = script->spare;

	if (!block)
		return calloc(1, sizeof(*block));
	script->spare = block->next_spare;
	return block;
}

static void free_block(struct script_block *block)
{
	if (block)
		buffer_free(&block->text);
	free(block);
}

/* Keeps a block for use again, unless a huge event has made it large. */
static void put_block(struct script *script, struct script_block *block)
{
	if (block->text.capacity > 4 * BLOCK_BYTES) {
		free_block(block);
		return;
	}
	buffer_clear(&block->text);
	*block = (struct script_block){ .next_spare = script->spare, .text = block->text };
	script->spare = block;
}

static int put_header_records(struct script *script, struct record_sink *sink,
			      struct tracedec_error *err)
{
	struct record record = record_of_trace(RECORD_HOST, 0);

	script->announced = true;
	record.host = (struct host_record){
		.backend = "",
		.kernel_release = "",
		.kernel_build_id = "",
		.command = "",
	};
	return sink->put(sink, &record, err);
}

/* Reads until the block holds an event that is whole, and sets @cut to where the next starts. */
static int fill(struct script *script, const char **cut, struct tracedec_error *err)
{
	struct script_block *block = script->filling;

	for (bool enough = block->text.size >= BLOCK_BYTES / 2;; enough = false) {
		struct strview text;

		if (!enough && !script->input.ended) {
			int ret = text_input_read(&script->input, &block->text,
						  max(BLOCK_BYTES, block->text.size / 2), err);

			if (ret)
				return ret;
		}
		text = text_of(block);
		*cut = script->input.ended ? text.end :
					     script_layout_last_event(&script->layout, text);
		if (*cut > text.start || script->input.ended)
			return 0;
		if (strview_size(text) > MAX_EVENT_BYTES)
			return fail(err, -E2BIG,
				    "%s has a line or an event of more than %zu MiB, which is the "
				    "limit; it is damaged, or not the output of \"perf script\"",
				    input_name(script->input.input), MAX_EVENT_BYTES / MIB);
	}
}

static int script_read(struct source *source, struct record_sink *sink, struct block **result,
		       struct tracedec_error *err)
{
	struct script *script = script_of(source);
	struct script_block *block = script->filling, *next;
	const char *cut;
	size_t carried;
	int ret = script->announced ? 0 : put_header_records(script, sink, err);

	if (ret || (script->input.ended && !block->text.size))
		return ret;
	ret = fill(script, &cut, err);
	if (ret)
		return ret;
	next = get_block(script);
	if (!next)
		return fail_memory(err);
	carried = text_of(block).end - cut;
	buffer_append(&next->text, cut, carried);
	if (next->text.failed) {
		free_block(next);
		return fail_memory(err);
	}
	block->text.size -= carried;
	block->block = (struct block){ .ends_batch = true, .unsorted = true };
	script->filling = next;
	*result = &block->block;
	return 1;
}

static int script_decode(struct source *source, struct block *base, void **scratch,
			 struct record_sink *sink, struct tracedec_error *err)
{
	struct script_block *block = container_of(base, struct script_block, block);

	if (!*scratch)
		*scratch = script_parser_new(&script_of(source)->layout);
	if (!*scratch)
		return fail_memory(err);
	return script_parse(*scratch, text_of(block), &block->stats, sink, err);
}

static void add_stats(struct script_stats *sum, const struct script_stats *part)
{
	if (!sum->skipped)
		memcpy(sum->excerpt, part->excerpt, sizeof(sum->excerpt));
	for (u64 i = 0; i < part->skipped && sum->skipped + i < MAX_LISTED_LINES; i++)
		sum->first_skipped[sum->skipped + i] = sum->lines + part->first_skipped[i];
	sum->skipped += part->skipped;
	sum->lines += part->lines;
	sum->cut |= part->cut;
}

static int script_release(struct source *source, struct block *base, struct record_sink *sink,
			  struct tracedec_error *err)
{
	struct script_block *block = container_of(base, struct script_block, block);
	struct record record = record_of_trace(RECORD_LOSS, block->stats.last_time);
	struct script *script = script_of(source);

	record.loss = (struct loss_record){ LOSS_SAMPLES, block->stats.lost, record.time, 0 };
	add_stats(&script->stats, &block->stats);
	put_block(script, block);
	return sink && record.loss.count ? sink->put(sink, &record, err) : 0;
}

static int note_skipped(const struct script_stats *stats, const char *path,
			struct record_sink *sink, struct tracedec_error *err)
{
	char numbers[MAX_LISTED_LINES * sizeof("18446744073709551615, ")], *end = numbers;
	bool one = stats->skipped == 1;

	for (u64 i = 0; i < stats->skipped && i < MAX_LISTED_LINES; i++)
		end += sprintf(end, "%s%" PRIu64, i ? ", " : "", stats->first_skipped[i]);
	return put_note(
		sink, err, "lines-skipped",
		"%" PRIu64 " %s of %s could not be parsed and %s skipped: %s %s%s (\"%s\"). "
		"Other output may be mixed in; keep standard error out of the file, or give "
		"the perf.data file itself",
		stats->skipped, one ? "line" : "lines", path, one ? "was" : "were",
		one ? "line" : "lines", numbers,
		stats->skipped > MAX_LISTED_LINES ? " and more" : "", stats->excerpt);
}

static int script_finish(struct source *source, struct record_sink *sink,
			 struct tracedec_error *err)
{
	struct script *script = script_of(source);
	const struct input *input = script->input.input;
	int ret = 0;

	if (script->stats.skipped)
		ret = note_skipped(&script->stats, input_name(input), sink, err);
	if (!ret && (script->stats.cut || input_was_cut(input)))
		ret = put_note(sink, err, "file-truncated",
			       "%s is cut off at line %" PRIu64 ", and later samples are missing. "
			       "The disk filled or a copy stopped: run \"perf script\" again",
			       input_name(input), script->stats.lines);
	return ret;
}

static void script_free_scratch(void *scratch)
{
	script_parser_free(scratch);
}

static void script_free(struct source *source)
{
	struct script *script = script_of(source);

	free_block(script->filling);
	while (script->spare)
		free_block(get_block(script));
	free(script);
}

static const struct source_ops script_ops = {
	.format = "perf script",
	.read = script_read,
	.decode = script_decode,
	.release = script_release,
	.finish = script_finish,
	.free_scratch = script_free_scratch,
	.free = script_free,
};

static int read_start(struct script *script, struct input *input, struct tracedec_error *err)
{
	struct strview start;
	int ret;

	script->filling = get_block(script);
	if (!script->filling)
		return fail_memory(err);
	ret = text_input_init(&script->input, input, err) ?:
		      text_input_read(&script->input, &script->filling->text, BLOCK_BYTES, err);
	if (ret)
		return ret;
	start = text_of(script->filling);
	ret = foreign_refuse_known(input_name(input), start, err);
	if (ret || script_layout_detect(start, &script->layout))
		return ret;
	return foreign_refuse(input_name(input), start, err);
}

int script_open(struct input *input, struct source **source, struct tracedec_error *err)
{
	struct script *script = calloc(1, sizeof(*script));
	int ret;

	if (!script)
		return fail_memory(err);
	script->source.ops = &script_ops;
	ret = read_start(script, input, err);
	if (ret) {
		script_free(&script->source);
		return ret;
	}
	*source = &script->source;
	return 0;
}
