// SPDX-License-Identifier: GPL-2.0-only
#include "base/array.h"
#include "base/table.h"
#include "trace/tdc/reader.h"
#include "trace/tdc/replay.h"
#include "trace/tdc/rotated_trace.h"
#include "trace/whole.h"

struct rotated_file {
	struct input *input;
	struct source *reader;
	struct reader_extent extent;
	bool follows; /* it starts at the end of the one before */
};

struct living_thread {
	u32 tid;
	u32 pid;
};

struct rotated_trace {
	struct source source;
	ARRAY(struct rotated_file) files;
	size_t current;
	bool assets_read;
	struct table threads;

	/* What a reader delivers passes through @filter to @out. */
	struct record_sink filter;
	struct record_sink *out;
	const char *name; /* of the file whose damage is being reported, or NULL */
};

static struct rotated_trace *to_rotated_trace(struct source *source)
{
	return container_of(source, struct rotated_trace, source);
}

static int put_note(struct rotated_trace *trace, struct record note, struct buffer *text,
		    struct tracedec_error *err)
{
	int ret;

	note.note.message = (const char *)text->data;
	ret = text->failed ? fail_memory(err) : trace->out->put(trace->out, &note, err);
	buffer_free(text);
	return ret;
}

static int filter_record(struct record_sink *sink, const struct record *record,
			 struct tracedec_error *err)
{
	struct rotated_trace *trace = container_of(sink, struct rotated_trace, filter);
	struct living_thread *thread;
	struct buffer text = {};

	if (record->type == RECORD_NOTE && trace->name) {
		buffer_printf(&text, "%s: %s", trace->name, record->note.message);
		return put_note(trace, *record, &text, err);
	}
	if (record->type == RECORD_END && trace->current + 1 < trace->files.count)
		return 0;
	if (record->type == RECORD_THREAD || record->type == RECORD_FORK ||
	    record->type == RECORD_EXIT) {
		thread = table_add(&trace->threads, &record->tid);
		if (!thread)
			return fail_memory(err);
		thread->pid = record->pid;
		if (record->type == RECORD_EXIT)
			table_remove(&trace->threads, thread);
	}
	return trace->out->put(trace->out, record, err);
}

static int report_gap(struct rotated_trace *trace, const struct rotated_file *next,
		      struct tracedec_error *err)
{
	const struct rotated_file *last = next - 1;
	struct record record = record_of_trace(RECORD_EXIT, last->extent.end);
	const struct living_thread *thread;
	struct buffer text = {};
	int ret = 0;

	table_for_each(thread, &trace->threads) {
		record.pid = thread->pid;
		record.tid = thread->tid;
		ret = ret ?: trace->out->put(trace->out, &record, err);
	}
	table_clear(&trace->threads);
	if (ret)
		return ret;
	record = record_of_trace(RECORD_NOTE, last->extent.end);
	record.note.code = "files-missing";
	buffer_printf(&text, "%.2f s of the recording are missing between %s and %s; %s",
		      (double)(next->extent.start - last->extent.end) / NSEC_PER_SEC,
		      input_name(last->input), input_name(next->input),
		      "name the files between them too");
	return put_note(trace, record, &text, err);
}

static int rotated_trace_read(struct source *source, struct record_sink *sink, struct block **block,
			      struct tracedec_error *err)
{
	struct rotated_trace *trace = to_rotated_trace(source);
	int ret = 0;

	trace->out = sink;
	/* A name may have been written after the end of the file that needs it. */
	for (size_t i = 0; !trace->assets_read && !ret && i < trace->files.count; i++)
		ret = reader_read_assets(trace->files.items[i].reader, sink, err);
	trace->assets_read = true;
	while (!ret) {
		const struct rotated_file *file = &trace->files.items[trace->current];

		ret = file->reader->ops->read(file->reader, &trace->filter, block, err);
		if (ret || trace->current + 1 == trace->files.count)
			break;
		trace->current++;
		if (!file[1].follows)
			ret = report_gap(trace, file + 1, err);
	}
	return ret;
}

static int rotated_trace_decode(struct source *source, struct block *block, void **scratch,
				struct record_sink *sink, struct tracedec_error *err)
{
	struct source *reader = reader_of_block(block);

	return reader->ops->decode(reader, block, scratch, sink, err);
}

static int rotated_trace_release(struct source *source, struct block *block,
				 struct record_sink *sink, struct tracedec_error *err)
{
	struct source *reader = reader_of_block(block);

	return reader->ops->release(reader, block, sink, err);
}

static int rotated_trace_finish(struct source *source, struct record_sink *sink,
				struct tracedec_error *err)
{
	struct rotated_trace *trace = to_rotated_trace(source);
	int ret = 0;

	trace->out = sink;
	array_for_each(file, &trace->files) {
		trace->name = input_name(file->input);
		ret = ret ?: file->reader->ops->finish(file->reader, &trace->filter, err);
	}
	return ret;
}

static void rotated_trace_free(struct source *source)
{
	struct rotated_trace *trace = to_rotated_trace(source);

	array_for_each(file, &trace->files) {
		if (file->reader)
			file->reader->ops->free(file->reader);
		input_free(file->input);
	}
	array_free(&trace->files);
	table_free(&trace->threads);
	free(trace);
}

static const struct source_ops rotated_trace_ops = {
	.format = "tdc",
	.read = rotated_trace_read,
	.decode = rotated_trace_decode,
	.release = rotated_trace_release,
	.finish = rotated_trace_finish,
	.free_scratch = replay_free_scratch,
	.free = rotated_trace_free,
};

static int add_file(struct rotated_trace *trace, const char *path, struct tracedec_error *err)
{
	struct rotated_file *file = array_add(&trace->files);
	const u8 *start;
	size_t size;
	int ret;

	if (!file)
		return fail_memory(err);
	*file = (struct rotated_file){};
	ret = input_open(path, &file->input, err);
	if (ret)
		return ret;
	start = input_peek(file->input, &size);
	if (reader_recognises(start, size)) {
		ret = reader_open(file->input, &file->reader, err);
		ret = ret ?: reader_find_extent(file->reader, &file->extent, err);
	}
	if (ret || (file->extent.recording &&
		    file->extent.recording == trace->files.items->extent.recording))
		return ret;
	return fail(
		err, -EINVAL,
		"%s is not a part of %s recording; one trace is read at a time, or the files of one \"record --rotate\"",
		input_name(file->input), file == trace->files.items ? "a rotated" : "the same");
}

static int by_start(const void *left, const void *right)
{
	return compare(((const struct rotated_file *)left)->extent.start,
		       ((const struct rotated_file *)right)->extent.start);
}

static int join_files(struct rotated_trace *trace, struct tracedec_error *err)
{
	int ret = 0;

	array_sort(&trace->files, by_start);
	for (size_t i = 1; !ret && i < trace->files.count; i++) {
		struct rotated_file *file = &trace->files.items[i], *last = file - 1;

		if (file->extent.start < last->extent.end ||
		    file->extent.start == last->extent.start)
			return fail(
				err, -EINVAL,
				"%s and %s overlap in time, so their samples would count twice; name one of them",
				input_name(last->input), input_name(file->input));
		file->follows = file->extent.start == last->extent.end;
		if (file->follows && file->extent.continues)
			ret = reader_skip_first_batch(file->reader, err);
	}
	return ret;
}

int rotated_trace_open(const char *first, const char *const *others, struct source **source,
		       struct tracedec_error *err)
{
	struct rotated_trace *trace = calloc(1, sizeof(*trace));
	int ret;

	if (!trace)
		return fail_memory(err);
	trace->source.ops = &rotated_trace_ops;
	trace->filter.put = filter_record;
	trace->threads = TABLE(struct living_thread, tid);
	for (ret = add_file(trace, first, err); !ret && *others; others++)
		ret = add_file(trace, *others, err);
	ret = ret ?: join_files(trace, err);
	if (ret)
		rotated_trace_free(&trace->source);
	else
		*source = &trace->source;
	return ret;
}
