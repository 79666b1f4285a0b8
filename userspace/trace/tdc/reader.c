// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two walks go over the chunk headers: the first delivers the assets, the second all else. The
 * reading thread never touches the payload of an event chunk. A worker reads, checks and decodes
 * it, so memory does not grow with the file.
 *
 * After damage a walk goes on at the next header whose checksum is right. The running counts in
 * that header tell how many chunks and samples the gap held.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/io.h"
#include "trace/tdc/reader.h"
#include "trace/tdc/replay.h"
#include "trace/whole.h"

#define SEARCH_SIZE (16 * KIB)

struct damage {
	u64 bytes;
	u64 chunks;
	u64 samples;
	u64 offset; /* of the first */
	const char *cause; /* of the first */
	bool names_lost; /* side band or assets may be among it */
};

struct walk {
	u64 offset;
	u32 sequence;
	u32 samples;
	bool ended; /* it has met CHUNK_END */
	u64 cut_samples; /* those of a chunk that the file ends in */
	struct damage gaps;
};

struct file_block {
	struct block block;
	struct source *owner;
	struct chunk_header header;
	u64 offset; /* of the payload */
	struct replay_result result;
};

struct reader {
	struct source source;
	struct input *input;
	int fd;
	u64 size;
	bool header_damaged;
	bool assets_read;
	struct walk walk;
	struct damage payloads;
	struct replay replay;
	u64 time; /* the latest in any chunk so far */
	u32 batch_chunks;
	u32 batch_events;
};

bool reader_recognises(const u8 *start, size_t size)
{
	struct chunk_header first;

	if (size >= strlen(FILE_MAGIC) && !memcmp(start, FILE_MAGIC, strlen(FILE_MAGIC)))
		return true;
	return size > sizeof(struct file_header) &&
	       chunk_header_parse(start + sizeof(struct file_header),
				  size - sizeof(struct file_header), &first);
}

static ssize_t read_at(const struct reader *reader, void *data, size_t size, u64 offset,
		       struct tracedec_error *err)
{
	ssize_t got = io_read_at(reader->fd, data, min(size, reader->size - offset), offset);

	return got < 0 ? fail(err, got, "cannot read %s: %m", input_name(reader->input)) : got;
}

static void add_damage(struct damage *sum, struct damage damage)
{
	if (!damage.cause)
		return;
	if (!sum->cause || damage.offset < sum->offset) {
		sum->cause = damage.cause;
		sum->offset = damage.offset;
	}
	sum->bytes += damage.bytes;
	sum->chunks += damage.chunks;
	sum->samples += damage.samples;
	sum->names_lost |= damage.names_lost;
}

/* A chunk that is numbered before its place is a stray copy, whose samples would count twice. */
static bool is_next(const struct walk *walk, const u8 *data, size_t size,
		    struct chunk_header *header)
{
	return chunk_header_parse(data, size, header) &&
	       (s32)(header->sequence - walk->sequence) >= 0;
}

/* Finds the first good header from *@offset on. Returns 1, 0 or a negative errno value. */
static int find_header(const struct reader *reader, const struct walk *walk, u64 *offset,
		       struct chunk_header *header, struct tracedec_error *err)
{
	u8 data[SEARCH_SIZE];

	for (size_t wanted = sizeof(*header);; wanted = sizeof(data)) {
		ssize_t got = read_at(reader, data, wanted, *offset, err);

		if (got < (ssize_t)sizeof(*header))
			return min(got, 0);
		for (ssize_t i = 0; i + (ssize_t)sizeof(*header) <= got; i++, ++*offset) {
			if (data[i] == (u8)CHUNK_MAGIC[0] &&
			    is_next(walk, data + i, got - i, header))
				return 1;
		}
	}
}

static int check_limits(const struct reader *reader, const struct chunk_header *header, u64 offset,
			struct tracedec_error *err)
{
	if (header->kind < CHUNK_ASSETS || header->kind > CHUNK_EVENTS)
		return 0;
	if (max(header->size, header->stored_size) > MAX_CHUNK_SIZE)
		return fail(err, -EFBIG,
			    "%s: the chunk at byte %" PRIu64
			    " is past the chunk size limit of %zu MiB; tracedec did not write it",
			    input_name(reader->input), offset, MAX_CHUNK_SIZE / MIB);
	if (header->records > MAX_CHUNK_RECORDS)
		return fail(
			err, -EFBIG,
			"%s: the chunk at byte %" PRIu64
			" is past the limit of %u records in a chunk; tracedec did not write it",
			input_name(reader->input), offset, MAX_CHUNK_RECORDS);
	return 0;
}

/* Steps to the next whole chunk. Returns 1, 0 at the end, or a negative errno value. */
static int walk_on(const struct reader *reader, struct walk *walk, struct file_block *chunk,
		   struct tracedec_error *err)
{
	struct chunk_header *header = &chunk->header;
	u64 offset = walk->offset;
	int ret = walk->ended ? 0 : find_header(reader, walk, &offset, header, err);

	if (ret <= 0)
		return ret;
	ret = check_limits(reader, header, offset, err);
	if (ret)
		return ret;
	if (offset != walk->offset || header->sequence != walk->sequence)
		add_damage(&walk->gaps,
			   (struct damage){ .bytes = offset - walk->offset,
					    .chunks = header->sequence - walk->sequence,
					    .samples = header->samples_before - walk->samples,
					    .offset = walk->offset,
					    .cause = "a chunk header is missing",
					    .names_lost = header->sequence != walk->sequence });
	walk->offset = offset;
	walk->sequence = header->sequence;
	walk->samples = header->samples_before;
	chunk->offset = offset + sizeof(*header);
	if (header->stored_size > reader->size - chunk->offset) {
		walk->cut_samples = header->samples;
		return 0;
	}
	walk->offset = chunk->offset + header->stored_size;
	walk->sequence++;
	walk->samples += header->samples;
	walk->ended = header->kind == CHUNK_END;
	return 1;
}

static int replay_at(const struct reader *reader, struct replay *replay, struct file_block *chunk,
		     struct record_sink *sink, struct tracedec_error *err)
{
	u8 *payload = buffer_reserve(&replay->payload, chunk->header.stored_size);
	ssize_t got;

	if (!payload)
		return fail_memory(err);
	got = read_at(reader, payload, chunk->header.stored_size, chunk->offset, err);
	if (got < 0)
		return got;
	if (got == (ssize_t)chunk->header.stored_size)
		return replay_chunk(replay, &chunk->header, payload, sink, &chunk->result, err);
	chunk->result.damage = "the file shrank while it was read";
	return 0;
}

static void count_damage(struct reader *reader, const struct file_block *chunk)
{
	const struct chunk_header *header = &chunk->header;

	add_damage(&reader->payloads,
		   (struct damage){ .bytes = sizeof(*header) + header->stored_size,
				    .chunks = 1,
				    .samples = header->samples -
					       min(header->samples, chunk->result.samples),
				    .offset = chunk->offset - sizeof(*header),
				    .cause = chunk->result.damage,
				    .names_lost = header->kind != CHUNK_EVENTS });
}

static int deliver(struct reader *reader, struct file_block *chunk, struct record_sink *sink,
		   struct tracedec_error *err)
{
	int ret = replay_at(reader, &reader->replay, chunk, sink, err);

	count_damage(reader, chunk);
	chunk->result = (struct replay_result){};
	return ret;
}

int reader_read_assets(struct source *source, struct record_sink *sink, struct tracedec_error *err)
{
	struct reader *reader = container_of(source, struct reader, source);
	struct walk walk = reader->walk;
	struct file_block chunk = {};
	int ret;

	reader->assets_read = true;
	while ((ret = walk_on(reader, &walk, &chunk, err)) > 0) {
		ret = chunk.header.kind == CHUNK_ASSETS ? deliver(reader, &chunk, sink, err) : 0;
		if (ret)
			break;
	}
	replay_clear(&reader->replay);
	return ret;
}

struct host_finder {
	struct record_sink sink;
	struct reader_extent *extent;
};

static int find_host(struct record_sink *sink, const struct record *record,
		     struct tracedec_error *err)
{
	struct reader_extent *extent = container_of(sink, struct host_finder, sink)->extent;

	if (record->type == RECORD_HOST && !extent->start) {
		extent->recording = record->host.recording;
		extent->continues = record->host.flags & HOST_CONTINUES;
		extent->start = record->time;
	}
	return 0;
}

int reader_find_extent(struct source *source, struct reader_extent *extent,
		       struct tracedec_error *err)
{
	struct reader *reader = container_of(source, struct reader, source);
	struct host_finder finder = { .sink.put = find_host, .extent = extent };
	struct walk walk = reader->walk;
	struct file_block chunk = {};
	int ret;

	while ((ret = walk_on(reader, &walk, &chunk, err)) > 0) {
		if (chunk.header.kind >= CHUNK_EVENTS)
			extent->end = max(extent->end, chunk.header.time);
		if (chunk.header.kind != CHUNK_SIDE_BAND || extent->start)
			continue;
		ret = replay_at(reader, &reader->replay, &chunk, &finder.sink, err);
		if (ret)
			break;
	}
	replay_clear(&reader->replay);
	return ret;
}

int reader_skip_first_batch(struct source *source, struct tracedec_error *err)
{
	struct reader *reader = container_of(source, struct reader, source);
	struct walk walk = reader->walk;
	struct file_block chunk = {};
	int ret;

	do
		ret = walk_on(reader, &walk, &chunk, err);
	while (ret > 0 && chunk.header.kind < CHUNK_EVENTS);
	if (ret > 0 && chunk.header.kind == CHUNK_BATCH_END && !walk.gaps.cause)
		reader->walk = walk;
	return min(ret, 0);
}

struct source *reader_of_block(const struct block *block)
{
	return container_of(block, struct file_block, block)->owner;
}

/* Delivers side band up to the next chunk of events, or to the end of the batch. */
static int next_block(struct reader *reader, struct file_block *chunk, struct record_sink *sink,
		      struct tracedec_error *err)
{
	int ret;

	while ((ret = walk_on(reader, &reader->walk, chunk, err)) > 0) {
		u32 kind = chunk->header.kind;

		if (kind == CHUNK_EVENTS || kind == CHUNK_BATCH_END || kind == CHUNK_END)
			break;
		ret = kind == CHUNK_SIDE_BAND ? deliver(reader, chunk, sink, err) : 0;
		if (ret)
			break;
	}
	return ret;
}

static int reader_read(struct source *source, struct record_sink *sink, struct block **block,
		       struct tracedec_error *err)
{
	struct reader *reader = container_of(source, struct reader, source);
	struct file_block chunk = {}, *copy;
	int ret = reader->assets_read ? 0 : reader_read_assets(source, sink, err);

	if (!ret)
		ret = next_block(reader, &chunk, sink, err);
	if (ret < 0 || (!ret && !reader->batch_chunks)) {
		replay_clear(&reader->replay);
		return ret;
	}
	if (!ret)
		chunk.header =
			(struct chunk_header){ .kind = CHUNK_BATCH_END, .time = reader->time };

	/* A batch is held in memory as a whole, so one that has lost its last chunk is ended here. */
	reader->time = max(reader->time, chunk.header.time);
	reader->batch_events += chunk.header.records;
	chunk.block.last_time = chunk.header.time;
	chunk.block.ends_batch = chunk.header.kind != CHUNK_EVENTS ||
				 ++reader->batch_chunks >= MAX_BATCH_CHUNKS ||
				 reader->batch_events >= MAX_BATCH_EVENTS;
	if (chunk.block.ends_batch) {
		reader->batch_chunks = 0;
		reader->batch_events = 0;
	}
	copy = malloc(sizeof(*copy));
	if (!copy)
		return fail_memory(err);
	*copy = chunk;
	copy->owner = source;
	*block = &copy->block;
	return 1;
}

static int reader_decode(struct source *source, struct block *block, void **scratch,
			 struct record_sink *sink, struct tracedec_error *err)
{
	struct file_block *chunk = container_of(block, struct file_block, block);
	struct replay *replay;

	if (chunk->header.kind != CHUNK_EVENTS)
		return 0;
	replay = replay_of_scratch(scratch);
	if (!replay)
		return fail_memory(err);
	return replay_at(container_of(source, struct reader, source), replay, chunk, sink, err);
}

static int reader_release(struct source *source, struct block *block, struct record_sink *sink,
			  struct tracedec_error *err)
{
	struct file_block *chunk = container_of(block, struct file_block, block);

	count_damage(container_of(source, struct reader, source), chunk);
	free(chunk);
	return 0;
}

static int put_note(const struct reader *reader, struct record_sink *sink, const char *code,
		    struct buffer *text, struct tracedec_error *err)
{
	struct record record = record_of_trace(RECORD_NOTE, reader->time);
	int ret;

	record.note = (struct note_record){ code, (const char *)text->data };
	ret = text->failed ? fail_memory(err) : sink->put(sink, &record, err);
	buffer_free(text);
	return ret;
}

static int report_damage(const struct reader *reader, struct record_sink *sink,
			 struct tracedec_error *err)
{
	const struct walk *walk = &reader->walk;
	struct damage sum = reader->payloads;
	struct buffer text = {};

	add_damage(&sum, walk->gaps);
	if (reader->header_damaged)
		add_damage(&sum, (struct damage){ .bytes = sizeof(struct file_header),
						  .cause = "the file header is wrong" });
	if (walk->ended && walk->offset < reader->size)
		add_damage(&sum, (struct damage){ .bytes = reader->size - walk->offset,
						  .offset = walk->offset,
						  .cause = "bytes follow the end of the trace" });
	if (!sum.cause)
		return 0;
	buffer_printf(&text,
		      "%" PRIu64 " of the file's %" PRIu64
		      " bytes were skipped, and with them %" PRIu64 " samples in %" PRIu64
		      " chunks; at byte %" PRIu64 " %s",
		      sum.bytes, reader->size, sum.samples, sum.chunks, sum.offset, sum.cause);
	if (sum.names_lost)
		buffer_printf(&text, "; mappings may be among the loss, so names may be missing or "
				     "out of date");
	buffer_printf(&text, "; the file was changed after it was written: copy it again");
	return put_note(reader, sink, "chunk-damaged", &text, err);
}

static int report_cut(const struct reader *reader, struct record_sink *sink,
		      struct tracedec_error *err)
{
	const struct walk *walk = &reader->walk;
	struct buffer text = {};

	if (walk->ended)
		return 0;
	buffer_printf(&text, "the file stops after %" PRIu64 " bytes, before the end of the trace",
		      reader->size);
	if (walk->offset < reader->size)
		buffer_printf(&text, "; its last %" PRIu64 " bytes are no whole chunk",
			      reader->size - walk->offset);
	if (walk->cut_samples)
		buffer_printf(&text, ", which loses at least %" PRIu64 " samples",
			      walk->cut_samples);
	buffer_printf(&text,
		      "; the recorder was killed or still runs, the disk was full, or a copy "
		      "was cut short; all before that point is shown");
	return put_note(reader, sink, "file-truncated", &text, err);
}

static int reader_finish(struct source *source, struct record_sink *sink,
			 struct tracedec_error *err)
{
	struct reader *reader = container_of(source, struct reader, source);

	return report_damage(reader, sink, err) ?: report_cut(reader, sink, err);
}

static void reader_free(struct source *source)
{
	struct reader *reader = container_of(source, struct reader, source);

	replay_clear(&reader->replay);
	free(reader);
}

static const struct source_ops reader_ops = {
	.format = "tdc",
	.read = reader_read,
	.decode = reader_decode,
	.release = reader_release,
	.finish = reader_finish,
	.free_scratch = replay_free_scratch,
	.free = reader_free,
};

int reader_open(struct input *input, struct source **source, struct tracedec_error *err)
{
	struct file_header header;
	struct reader *reader;
	size_t peeked;
	const u8 *start = input_peek(input, &peeked);
	bool good = file_header_parse(start, peeked, &header);
	u64 size;
	int fd;

	if (good && header.version != TDC_VERSION)
		return fail(
			err, -ENOTSUP,
			"%s is a version %u trace, and this tracedec reads version %u; use a newer one",
			input_name(input), header.version, TDC_VERSION);
	fd = input_file(input, &size, err);
	if (fd < 0)
		return fd;
	reader = calloc(1, sizeof(*reader));
	if (!reader)
		return fail_memory(err);
	reader->source.ops = &reader_ops;
	reader->input = input;
	reader->fd = fd;
	reader->size = size;
	reader->header_damaged = !good && peeked >= sizeof(header);
	reader->walk.offset = min(size, sizeof(header));
	*source = &reader->source;
	return 0;
}
