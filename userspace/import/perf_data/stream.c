// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cutting perf.data into records.
 *
 * There are two read buffers. The outer one holds the file itself. The payloads of its compressed
 * records form one zstd stream, which is inflated into the inner buffer, and whose records may
 * straddle those payloads. Both use reference-counted chunks of memory.
 *
 * Nearly all of a file with snapshots is the room for them, and most of that is unused. Where the
 * file can seek, that room is stepped over, and a worker later reads the part that was filled. The
 * file is not mapped, which would cost as much and end in SIGBUS if someone cut it short.
 */
#include <linux/perf_event.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/io.h"
#include "import/perf_data/header.h"
#include "import/perf_data/stream.h"
#include "perf/sample.h"

#define CHUNK_SIZE MIB
#define MAX_RECORD_TYPE 255
#define SIMPLEPERF_RECORD 0x8000 /* set in the types that Android's simpleperf adds */
#define SHORTEST_READ \
	(KIB / 2) /* enough for the end of a sample, and the next up to its snapshot */
#define LONGEST_READ (128 * KIB)
#define SHORTEST_STEP (2 * KIB) /* fewer bytes cost less to read than to step over */
#define PREFETCH_STEP (2 * MIB)
#define PREFETCH_LEAD (8 * MIB)

struct perf_chunk {
	struct perf_stream *stream;
	struct perf_chunk *next_spare;
	size_t refs;
	u8 data[CHUNK_SIZE];
};

struct read_buffer {
	struct cursor bytes; /* not yet cut */
	struct perf_chunk *chunk;
};

struct perf_stream {
	struct input *input; /* in pipe mode */
	const struct perf_header *header; /* in file mode, as are the next six */
	const struct perf_file *file;
	u64 read_offset;
	u64 prefetched;
	size_t read_size; /* it doubles until there is something to step over */
	u64 stack_offset; /* of the snapshot that the outer buffer's first record is without, or 0 */
	u64 stack_room;
	struct read_buffer outer;
	struct read_buffer inner;
	const struct read_buffer *last_cut; /* the one of those that the last record came from */
	u64 offset; /* in the file, of the outer buffer */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer payload;
	bool inflating;
	struct buffer tracing_data;
	struct perf_chunk *spare; /* the next round needs as many again */
	enum perf_stream_end end;
};

ssize_t perf_file_read_at(const struct perf_file *file, void *data, size_t size, u64 offset,
			  struct tracedec_error *err)
{
	ssize_t got = io_read_at(file->fd, data, size, offset);

	return got < 0 ? fail(err, (int)got, "cannot read %s: %m", file->path) : got;
}

void perf_chunk_put(struct perf_chunk *chunk)
{
	if (!chunk || --chunk->refs)
		return;
	chunk->next_spare = chunk->stream->spare;
	chunk->stream->spare = chunk;
}

const struct perf_file *perf_chunk_file(const struct perf_chunk *chunk)
{
	return chunk->stream->file;
}

static size_t read_buffer_room(const struct read_buffer *buffer)
{
	return buffer->chunk ? buffer->chunk->data + CHUNK_SIZE - buffer->bytes.end : 0;
}

/* Gives a full buffer a new chunk, which starts with the part of a record that the old one had. */
static bool read_buffer_make_room(struct perf_stream *stream, struct read_buffer *buffer)
{
	size_t left = cursor_left(&buffer->bytes);
	struct perf_chunk *chunk = stream->spare;

	if (read_buffer_room(buffer))
		return true;
	if (chunk) {
		stream->spare = chunk->next_spare;
	} else {
		chunk = malloc(sizeof(*chunk));
		if (!chunk)
			return false;
		chunk->stream = stream;
	}
	chunk->refs = 1;
	if (left)
		memcpy(chunk->data, buffer->bytes.pos, left);
	perf_chunk_put(buffer->chunk);
	*buffer = (struct read_buffer){ cursor_over(chunk->data, left), chunk };
	return true;
}

/* Returns 1 with a record, 0 if the buffer needs more bytes, or -EILSEQ. */
static int read_buffer_cut(struct read_buffer *buffer, struct perf_record *record)
{
	struct cursor cur = buffer->bytes;
	struct perf_event_header header;

	if (!cursor_read(&cur, &header, sizeof(header)))
		return 0;
	if (header.size < sizeof(header) || !header.type ||
	    (header.type & ~SIMPLEPERF_RECORD) > MAX_RECORD_TYPE)
		return -EILSEQ;
	record->size = header.size - sizeof(header);
	record->body = cursor_take(&cur, record->size);
	if (cur.failed)
		return 0;
	record->stack_offset = 0;
	record->misc = header.misc;
	record->type = header.type;
	buffer->bytes = cur;
	return 1;
}

static int stop(struct perf_stream *stream, enum perf_stream_end end)
{
	stream->end = end;
	return 0;
}

static u64 left_to_read(const struct perf_stream *stream)
{
	return stream->file->data_end - min(stream->file->data_end, stream->read_offset);
}

static ssize_t read_file(struct perf_stream *stream, u8 *to, size_t room,
			 struct tracedec_error *err)
{
	size_t size = min(min(room, stream->read_size), left_to_read(stream));
	ssize_t got = perf_file_read_at(stream->file, to, size, stream->read_offset, err);

	if (got <= 0)
		return got || !size ? got : stop(stream, PERF_STREAM_CUT);
	stream->read_offset += got;
	stream->read_size = min(2 * stream->read_size, LONGEST_READ);
	return got;
}

/* Returns 1 if the outer buffer has grown, or 0 at the end of the file. */
static int read_more(struct perf_stream *stream, struct tracedec_error *err)
{
	struct read_buffer *buffer = &stream->outer;
	ssize_t got;

	if (!read_buffer_make_room(stream, buffer))
		return fail_memory(err);
	got = stream->input ?
		      input_read(stream->input, (u8 *)buffer->bytes.end, read_buffer_room(buffer),
				 err) :
		      read_file(stream, (u8 *)buffer->bytes.end, read_buffer_room(buffer), err);
	if (got <= 0)
		return (int)got;
	buffer->bytes.end += got;
	return 1;
}

/* The kernel does not read ahead for a reader that skips, and a disk would then seek for each sample. */
static void prefetch(struct perf_stream *stream)
{
	stream->prefetched = max(stream->prefetched, stream->read_offset);
	for (; stream->prefetched < stream->read_offset + PREFETCH_LEAD;
	     stream->prefetched += PREFETCH_STEP)
		io_prefetch(stream->file->fd, stream->prefetched, PREFETCH_STEP);
}

/* If the outer buffer ends early in a snapshot, takes that out of its record and of the reading. */
static void step_over_stack(struct perf_stream *stream)
{
	struct cursor *bytes = &stream->outer.bytes, cur = *bytes;
	struct perf_event_header header;
	const struct perf_event *event;
	struct perf_record start;
	u64 room;

	if (stream->input || stream->stack_offset || !cursor_read(&cur, &header, sizeof(header)) ||
	    header.type != PERF_RECORD_SAMPLE)
		return;
	start = (struct perf_record){ cur.pos, .size = cursor_left(&cur), .type = header.type };
	event = perf_header_event(stream->header, &start);
	room = event ? perf_sample_seek_stack(&event->attr, &cur) : 0;
	if (room < cursor_left(&cur) + SHORTEST_STEP ||
	    room >= (size_t)(header.size - (cur.pos - bytes->pos)))
		return;

	header.size -= room;
	memcpy((u8 *)bytes->pos, &header, sizeof(header));
	bytes->end = cur.pos;
	stream->stack_offset = stream->read_offset - cursor_left(&cur);
	stream->stack_room = room;
	stream->read_offset = stream->stack_offset + room;
	stream->read_size = SHORTEST_READ;
	prefetch(stream);
}

/* Passes bytes that follow a record outside its size, and adds them to @keep unless it is NULL. */
static int pass_trailer(struct perf_stream *stream, u64 size, struct buffer *keep,
			struct tracedec_error *err)
{
	for (;;) {
		size_t step = min(size, (u64)cursor_left(&stream->outer.bytes));
		const void *bytes = cursor_take(&stream->outer.bytes, step);
		int ret;

		if (keep)
			buffer_append(keep, bytes, step);
		if (keep && keep->failed)
			return fail_memory(err);
		stream->offset += step;
		size -= step;
		if (!size)
			return 1;
		if (!keep && !stream->input && size <= left_to_read(stream)) {
			stream->read_offset += size;
			stream->offset += size;
			return 1;
		}
		ret = read_more(stream, err);
		if (ret <= 0)
			return ret ?: stop(stream, PERF_STREAM_CUT);
	}
}

/* The formats come first in it, and what may make it large is of no use here. */
static int read_tracing_data(struct perf_stream *stream, struct perf_record *record,
			     struct tracedec_error *err)
{
	struct cursor cur = perf_record_cursor(record);
	size_t size = cursor_u32(&cur), kept = min(size, MAX_PERF_SECTION);
	int ret;

	buffer_clear(&stream->tracing_data);
	ret = pass_trailer(stream, kept, &stream->tracing_data, err);
	if (ret > 0)
		ret = pass_trailer(stream, size - kept, NULL, err);
	record->body = stream->tracing_data.data;
	record->size = stream->tracing_data.size;
	return ret;
}

static int next_outer(struct perf_stream *stream, struct perf_record *record,
		      struct tracedec_error *err)
{
	struct cursor cur;
	int ret;

	while (!(ret = read_buffer_cut(&stream->outer, record))) {
		step_over_stack(stream);
		ret = read_more(stream, err);
		if (ret < 0)
			return ret;
		if (!ret &&
		    (cursor_left(&stream->outer.bytes) || cursor_left(&stream->inner.bytes)))
			return stop(stream, PERF_STREAM_CUT);
		if (!ret)
			return 0;
	}
	if (ret < 0)
		return stop(stream, PERF_STREAM_GARBLED);
	stream->offset += sizeof(struct perf_event_header) + record->size + stream->stack_room;
	record->stack_offset = stream->stack_offset;
	stream->stack_offset = 0;
	stream->stack_room = 0;

	if (record->type == PERF_TOOL_TRACING_DATA)
		return read_tracing_data(stream, record, err);
	if (record->type != PERF_TOOL_AUXTRACE)
		return 1;
	cur = perf_record_cursor(record);
	*record = (struct perf_record){ .type = PERF_TOOL_AUXTRACE };
	return pass_trailer(stream, cursor_u64(&cur), NULL, err);
}

static int start_inflating(struct perf_stream *stream, const struct perf_record *record,
			   struct tracedec_error *err)
{
	struct cursor cur = perf_record_cursor(record);

	if (record->type == PERF_TOOL_COMPRESSED2)
		cur = cursor_split(&cur, cursor_u64(&cur));
	if (cur.failed)
		return stop(stream, PERF_STREAM_GARBLED);
	if (!stream->zstd)
		stream->zstd = ZSTD_createDStream();
	if (!stream->zstd)
		return fail_memory(err);
	stream->payload = (ZSTD_inBuffer){ cur.pos, cursor_left(&cur), 0 };
	stream->inflating = true;
	return 1;
}

/* Inflates a chunk at most, so that a small payload cannot claim much memory. */
static int inflate_more(struct perf_stream *stream, struct tracedec_error *err)
{
	struct read_buffer *buffer = &stream->inner;
	ZSTD_outBuffer out;
	size_t status;

	if (!read_buffer_make_room(stream, buffer))
		return fail_memory(err);
	out = (ZSTD_outBuffer){ (u8 *)buffer->bytes.end, read_buffer_room(buffer), 0 };
	status = ZSTD_decompressStream(stream->zstd, &out, &stream->payload);
	if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
		return fail_memory(err);
	if (ZSTD_isError(status))
		return stop(stream, PERF_STREAM_GARBLED);
	buffer->bytes.end += out.pos;
	stream->inflating = out.pos == out.size || stream->payload.pos < stream->payload.size;
	return 1;
}

int perf_stream_next(struct perf_stream *stream, struct perf_record *record,
		     struct tracedec_error *err)
{
	for (;;) {
		int ret = read_buffer_cut(&stream->inner, record);

		stream->last_cut = ret ? &stream->inner : &stream->outer;
		if (ret)
			return ret > 0 ? 1 : stop(stream, PERF_STREAM_GARBLED);
		if (stream->inflating) {
			ret = inflate_more(stream, err);
		} else {
			ret = next_outer(stream, record, err);
			if (ret <= 0 || (record->type != PERF_TOOL_COMPRESSED &&
					 record->type != PERF_TOOL_COMPRESSED2))
				return ret;
			ret = start_inflating(stream, record, err);
		}
		if (ret <= 0)
			return ret;
	}
}

struct perf_chunk *perf_stream_chunk(const struct perf_stream *stream)
{
	return stream->last_cut->chunk;
}

void perf_chunk_get(struct perf_chunk *chunk)
{
	chunk->refs++;
}

enum perf_stream_end perf_stream_end(const struct perf_stream *stream, u64 *offset)
{
	*offset = stream->offset;
	return stream->end;
}

struct perf_stream *perf_stream_from_pipe(struct input *input)
{
	struct perf_stream *stream = calloc(1, sizeof(*stream));

	if (stream) {
		stream->input = input;
		stream->offset = PERF_PIPE_HEADER_SIZE;
	}
	return stream;
}

struct perf_stream *perf_stream_from_file(const struct perf_header *header,
					  const struct perf_file *file)
{
	struct perf_stream *stream = calloc(1, sizeof(*stream));

	if (stream) {
		stream->header = header;
		stream->file = file;
		stream->read_offset = file->data_start;
		stream->read_size = SHORTEST_READ;
		stream->offset = file->data_start;
	}
	return stream;
}

void perf_stream_free(struct perf_stream *stream)
{
	if (!stream)
		return;
	perf_chunk_put(stream->outer.chunk);
	perf_chunk_put(stream->inner.chunk);
	while (stream->spare) {
		struct perf_chunk *chunk = stream->spare;

		stream->spare = chunk->next_spare;
		free(chunk);
	}
	ZSTD_freeDStream(stream->zstd);
	buffer_free(&stream->tracing_data);
	free(stream);
}
