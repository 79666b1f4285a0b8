// SPDX-License-Identifier: GPL-2.0-only
/*
 * Assets and side band go out as their chunks fill. Events wait, compressed, in their shards until
 * the batch ends, so that the side band which they need is always before them in the file.
 */
#include <stdlib.h>

#include "base/hash.h"
#include "base/pool.h"
#include "trace/tdc/events.h"
#include "trace/tdc/fields.h"
#include "trace/whole.h"

#define MAX_SHARDS 256

#define FULL_CHUNK_SIZE MIB
#define FULL_SHARD_SIZE (768 * KIB)
#define FULL_BATCH_EVENTS (MAX_BATCH_EVENTS / 8)
#define OVERFULL_BATCH_EVENTS (2 * FULL_BATCH_EVENTS)
#define OVERFULL_BATCH_CHUNKS 64

/* Fewer events than this are encoded sooner than other threads are woken. */
#define MIN_PARALLEL_EVENTS 256

/* The events of some of the threads, which are encoded on one CPU. */
struct shard {
	struct job job;
	struct writer *writer;
	struct encoder *encoder;
	struct buffer chunks;
	unsigned int nr_chunks;
	int ret;
	struct tracedec_error err;
};

/* The open chunk of side band or of assets. */
struct open_chunk {
	struct chunk_header header;
	struct buffer bytes;
};

struct writer {
	struct chunk_stream stream;
	struct open_chunk assets;
	struct open_chunk side_band;
	struct buffer packed;
	ZSTD_CCtx *zstd;
	struct pool *pool;
	const struct record *events; /* what the shards are working on */
	size_t nr_events;
	size_t batch_events;
	unsigned int nr_shards;
	struct shard shards[];
};

struct writer *writer_new(struct chunk_sink *sink, unsigned int shards)
{
	unsigned int count = min(max(shards, 1U), (unsigned int)MAX_SHARDS);
	struct writer *writer = calloc(1, sizeof(*writer) + count * sizeof(struct shard));
	bool ok;

	if (!writer)
		return NULL;
	writer->stream.sink = sink;
	writer->assets.header.kind = CHUNK_ASSETS;
	writer->side_band.header.kind = CHUNK_SIDE_BAND;
	writer->nr_shards = count;
	writer->pool = pool_new(count);
	ok = writer->pool;
	for (unsigned int i = 0; ok && i < count; i++) {
		writer->shards[i].writer = writer;
		writer->shards[i].encoder = encoder_new();
		ok = writer->shards[i].encoder;
	}
	if (ok)
		return writer;
	writer_free(writer);
	return NULL;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	pool_free(writer->pool);
	for (unsigned int i = 0; i < writer->nr_shards; i++) {
		encoder_free(writer->shards[i].encoder);
		buffer_free(&writer->shards[i].chunks);
	}
	buffer_free(&writer->assets.bytes);
	buffer_free(&writer->side_band.bytes);
	buffer_free(&writer->packed);
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}

static int write_chunk(struct writer *writer, struct open_chunk *chunk, struct tracedec_error *err)
{
	if (!chunk->header.records)
		return 0;
	buffer_clear(&writer->packed);
	if (!chunk_pack(&writer->packed, chunk->header, &chunk->bytes, 1, &writer->zstd))
		return fail_memory(err);
	buffer_clear(&chunk->bytes);
	chunk->header = (struct chunk_header){ .kind = chunk->header.kind };
	return chunk_stream_put(&writer->stream, writer->packed.data, writer->packed.size, err);
}

static int add_to_chunk(struct writer *writer, struct open_chunk *chunk,
			const struct record *record, struct tracedec_error *err)
{
	size_t before = chunk->bytes.size;

	fields_encode(&chunk->bytes, record);
	if (chunk->bytes.failed)
		return fail_memory(err);
	if (chunk->bytes.size - before > MAX_CHUNK_SIZE / 2) {
		chunk->bytes.size = before;
		return fail(err, -E2BIG, "a record of type %d is past the limit of %zu MiB",
			    record->type, MAX_CHUNK_SIZE / 2 / MIB);
	}
	chunk->header.time = max(chunk->header.time, record->time);
	if (++chunk->header.records < MAX_CHUNK_RECORDS && chunk->bytes.size < FULL_CHUNK_SIZE)
		return 0;
	return write_chunk(writer, chunk, err);
}

static struct shard *shard_of(struct writer *writer, const struct record *event)
{
	return &writer->shards[(u32)hash_pair(event->tid, 0) % writer->nr_shards];
}

static int shard_put(struct shard *shard, const struct record *event, struct tracedec_error *err)
{
	if (encoder_is_full(shard->encoder)) {
		if (!encoder_pack(shard->encoder, &shard->chunks))
			return fail_memory(err);
		shard->nr_chunks++;
	}
	return encoder_put(shard->encoder, event, err);
}

int writer_put(struct writer *writer, const struct record *record, struct tracedec_error *err)
{
	if (record_is_asset(record->type))
		return add_to_chunk(writer, &writer->assets, record, err);
	if (!record_is_event(record->type))
		return add_to_chunk(writer, &writer->side_band, record, err);
	writer->batch_events++;
	return shard_put(shard_of(writer, record), record, err);
}

static void encode_job(struct job *job, unsigned int worker)
{
	struct shard *shard = container_of(job, struct shard, job);
	struct writer *writer = shard->writer;

	for (size_t i = 0; i < writer->nr_events && !shard->ret; i++) {
		if (shard_of(writer, &writer->events[i]) == shard)
			shard->ret = shard_put(shard, &writer->events[i], &shard->err);
	}
}

static void pack_job(struct job *job, unsigned int worker)
{
	struct shard *shard = container_of(job, struct shard, job);

	if (!shard->ret && !encoder_pack(shard->encoder, &shard->chunks))
		shard->ret = fail_memory(&shard->err);
}

static int run_shards(struct writer *writer, void (*run)(struct job *, unsigned int), size_t events,
		      struct tracedec_error *err)
{
	bool parallel = writer->nr_shards > 1 && events >= MIN_PARALLEL_EVENTS;
	int ret = 0;

	for (unsigned int i = 0; i < writer->nr_shards; i++) {
		struct job *job = &writer->shards[i].job;

		*job = (struct job){ .run = run };
		if (parallel)
			pool_submit(writer->pool, job);
		else
			run(job, 0);
	}
	for (unsigned int i = 0; i < writer->nr_shards; i++) {
		struct shard *shard = &writer->shards[i];

		if (parallel)
			pool_wait(writer->pool, &shard->job);
		if (shard->ret && !ret)
			ret = fail(err, shard->ret, "%s", shard->err.message);
	}
	return ret;
}

int writer_put_events(struct writer *writer, const struct record *events, size_t count,
		      struct tracedec_error *err)
{
	writer->events = events;
	writer->nr_events = count;
	writer->batch_events += count;
	return run_shards(writer, encode_job, count, err);
}

int writer_put_chunks(struct writer *writer, struct buffer *chunks, struct tracedec_error *err)
{
	return chunks->size ? chunk_stream_put(&writer->stream, chunks->data, chunks->size, err) :
			      0;
}

bool writer_is_full(const struct writer *writer)
{
	for (unsigned int i = 0; i < writer->nr_shards; i++) {
		const struct shard *shard = &writer->shards[i];

		if (shard->nr_chunks || encoder_size(shard->encoder) >= FULL_SHARD_SIZE)
			return true;
	}
	return writer->batch_events >= FULL_BATCH_EVENTS;
}

bool writer_is_overfull(const struct writer *writer)
{
	unsigned int chunks = 0;

	for (unsigned int i = 0; i < writer->nr_shards; i++)
		chunks += writer->shards[i].nr_chunks;
	return chunks >= OVERFULL_BATCH_CHUNKS || writer->batch_events >= OVERFULL_BATCH_EVENTS;
}

static int end_batch(struct writer *writer, enum chunk_kind kind, u64 time,
		     struct tracedec_error *err)
{
	int ret = write_chunk(writer, &writer->assets, err);

	if (!ret)
		ret = write_chunk(writer, &writer->side_band, err);
	if (!ret)
		ret = run_shards(writer, pack_job, writer->batch_events, err);
	for (unsigned int i = 0; !ret && i < writer->nr_shards; i++) {
		struct buffer *chunks = &writer->shards[i].chunks;

		ret = chunk_stream_put(&writer->stream, chunks->data, chunks->size, err);
		buffer_clear(chunks);
		writer->shards[i].nr_chunks = 0;
	}
	writer->batch_events = 0;
	return ret ?: chunk_stream_end_batch(&writer->stream, kind, time, err);
}

int writer_flush(struct writer *writer, u64 time, struct tracedec_error *err)
{
	return end_batch(writer, CHUNK_BATCH_END, time, err);
}

int writer_finish(struct writer *writer, u64 time, struct tracedec_error *err)
{
	struct record end = record_of_trace(RECORD_END, time);

	return writer_put(writer, &end, err) ?: end_batch(writer, CHUNK_END, time, err);
}
