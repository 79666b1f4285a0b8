// SPDX-License-Identifier: GPL-2.0-only
#include "base/array.h"
#include "base/table.h"
#include "trace/tdc/reader.h"
#include "trace/tdc/replay.h"
#include "trace/tdc/series.h"
#include "trace/whole.h"

struct part {
	struct input *input;
	struct source *reader;
	struct reader_extent extent;
	bool follows; /* it starts at the end of the one before */
};

struct living_thread {
	u32 tid;
	u32 pid;
};

struct series {
	struct source source;
	ARRAY(struct part) parts;
	size_t current;
	bool assets_read;
	struct table threads;

	/* What a reader delivers passes through @filter to @out. */
	struct record_sink filter;
	struct record_sink *out;
	const char *name; /* of the file whose damage is being reported, or NULL */
};

static struct series *to_series(struct source *source)
{
	return container_of(source, struct series, source);
}

static int put_note(struct series *series, struct record note, struct buffer *text,
		    struct tracedec_error *err)
{
	int ret;

	note.note.message = (const char *)text->data;
	ret = text->failed ? fail_memory(err) : series->out->put(series->out, &note, err);
	buffer_free(text);
	return ret;
}

static int filter_record(struct record_sink *sink, const struct record *record,
			 struct tracedec_error *err)
{
	struct series *series = container_of(sink, struct series, filter);
	struct living_thread *thread;
	struct buffer text = {};

	if (record->type == RECORD_NOTE && series->name) {
		buffer_printf(&text, "%s: %s", series->name, record->note.message);
		return put_note(series, *record, &text, err);
	}
	if (record->type == RECORD_END && series->current + 1 < series->parts.count)
		return 0;
	if (record->type == RECORD_THREAD || record->type == RECORD_FORK ||
	    record->type == RECORD_EXIT) {
		thread = table_add(&series->threads, &record->tid);
		if (!thread)
			return fail_memory(err);
		thread->pid = record->pid;
		if (record->type == RECORD_EXIT)
			table_remove(&series->threads, thread);
	}
	return series->out->put(series->out, record, err);
}

static int report_gap(struct series *series, const struct part *next, struct tracedec_error *err)
{
	const struct part *last = next - 1;
	struct record record = record_of_trace(RECORD_EXIT, last->extent.end);
	const struct living_thread *thread;
	struct buffer text = {};
	int ret = 0;

	table_for_each(thread, &series->threads) {
		record.pid = thread->pid;
		record.tid = thread->tid;
		ret = ret ?: series->out->put(series->out, &record, err);
	}
	table_clear(&series->threads);
	if (ret)
		return ret;
	record = record_of_trace(RECORD_NOTE, last->extent.end);
	record.note.code = "files-missing";
	buffer_printf(&text, "%.2f s of the recording are missing between %s and %s; %s",
		      (double)(next->extent.start - last->extent.end) / NSEC_PER_SEC,
		      input_name(last->input), input_name(next->input),
		      "name the files between them too");
	return put_note(series, record, &text, err);
}

static int series_read(struct source *source, struct record_sink *sink, struct block **block,
		       struct tracedec_error *err)
{
	struct series *series = to_series(source);
	int ret = 0;

	series->out = sink;
	/* A name may have been written after the end of the file that needs it. */
	for (size_t i = 0; !series->assets_read && !ret && i < series->parts.count; i++)
		ret = reader_read_assets(series->parts.items[i].reader, sink, err);
	series->assets_read = true;
	while (!ret) {
		const struct part *part = &series->parts.items[series->current];

		ret = part->reader->ops->read(part->reader, &series->filter, block, err);
		if (ret || series->current + 1 == series->parts.count)
			break;
		series->current++;
		if (!part[1].follows)
			ret = report_gap(series, part + 1, err);
	}
	return ret;
}

static int series_decode(struct source *source, struct block *block, void **scratch,
			 struct record_sink *sink, struct tracedec_error *err)
{
	struct source *reader = reader_of_block(block);

	return reader->ops->decode(reader, block, scratch, sink, err);
}

static int series_release(struct source *source, struct block *block, struct record_sink *sink,
			  struct tracedec_error *err)
{
	struct source *reader = reader_of_block(block);

	return reader->ops->release(reader, block, sink, err);
}

static int series_finish(struct source *source, struct record_sink *sink,
			 struct tracedec_error *err)
{
	struct series *series = to_series(source);
	int ret = 0;

	series->out = sink;
	array_for_each(part, &series->parts) {
		series->name = input_name(part->input);
		ret = ret ?: part->reader->ops->finish(part->reader, &series->filter, err);
	}
	return ret;
}

static void series_free(struct source *source)
{
	struct series *series = to_series(source);

	array_for_each(part, &series->parts) {
		if (part->reader)
			part->reader->ops->free(part->reader);
		input_free(part->input);
	}
	array_free(&series->parts);
	table_free(&series->threads);
	free(series);
}

static const struct source_ops series_ops = {
	.format = "tdc",
	.read = series_read,
	.decode = series_decode,
	.release = series_release,
	.finish = series_finish,
	.free_scratch = replay_free_scratch,
	.free = series_free,
};

static int add_part(struct series *series, const char *path, struct tracedec_error *err)
{
	struct part *part = array_add(&series->parts);
	const u8 *start;
	size_t size;
	int ret;

	if (!part)
		return fail_memory(err);
	*part = (struct part){};
	ret = input_open(path, &part->input, err);
	if (ret)
		return ret;
	start = input_peek(part->input, &size);
	if (reader_recognises(start, size)) {
		ret = reader_open(part->input, &part->reader, err);
		ret = ret ?: reader_find_extent(part->reader, &part->extent, err);
	}
	if (ret || (part->extent.recording &&
		    part->extent.recording == series->parts.items->extent.recording))
		return ret;
	return fail(
		err, -EINVAL,
		"%s is not a part of %s recording; one trace is read at a time, or the files of one \"record --rotate\"",
		input_name(part->input), part == series->parts.items ? "a rotated" : "the same");
}

static int by_start(const void *left, const void *right)
{
	return compare(((const struct part *)left)->extent.start,
		       ((const struct part *)right)->extent.start);
}

static int join_parts(struct series *series, struct tracedec_error *err)
{
	int ret = 0;

	array_sort(&series->parts, by_start);
	for (size_t i = 1; !ret && i < series->parts.count; i++) {
		struct part *part = &series->parts.items[i], *last = part - 1;

		if (part->extent.start < last->extent.end ||
		    part->extent.start == last->extent.start)
			return fail(
				err, -EINVAL,
				"%s and %s overlap in time, so their samples would count twice; name one of them",
				input_name(last->input), input_name(part->input));
		part->follows = part->extent.start == last->extent.end;
		if (part->follows && part->extent.continues)
			ret = reader_skip_first_batch(part->reader, err);
	}
	return ret;
}

int series_open(const char *first, const char *const *others, struct source **source,
		struct tracedec_error *err)
{
	struct series *series = calloc(1, sizeof(*series));
	int ret;

	if (!series)
		return fail_memory(err);
	series->source.ops = &series_ops;
	series->filter.put = filter_record;
	series->threads = TABLE(struct living_thread, tid);
	for (ret = add_part(series, first, err); !ret && *others; others++)
		ret = add_part(series, *others, err);
	ret = ret ?: join_parts(series, err);
	if (ret)
		series_free(&series->source);
	else
		*source = &series->source;
	return ret;
}
