// SPDX-License-Identifier: GPL-2.0-only
/*
 * Assets and side band go out as their chunks fill. Events wait, compressed, in their lanes until
 * the batch ends, so that the side band which they need is always before them in the file.
 */
#include <stdlib.h>

#include "base/hash.h"
#include "base/pool.h"
#include "trace/tdc/events.h"
#include "trace/tdc/fields.h"
#include "trace/whole.h"

#define MAX_LANES 256

#define FULL_LIST_SIZE MIB
#define FULL_LANE_SIZE (768 * KIB)
#define FULL_BATCH_EVENTS (MAX_BATCH_EVENTS / 8)
#define OVERFULL_BATCH_EVENTS (2 * FULL_BATCH_EVENTS)
#define OVERFULL_BATCH_CHUNKS 64

/* Fewer events than this are encoded sooner than other threads are woken. */
#define MIN_PARALLEL_EVENTS 256

struct lane {
	struct job job;
	struct writer *writer;
	struct encoder *encoder;
	struct buffer chunks;
	unsigned int nr_chunks;
	int ret;
	struct tracedec_error err;
};

/* The open chunk of side band or of assets. */
struct list {
	struct chunk_header header;
	struct buffer bytes;
};

struct writer {
	struct chunk_stream stream;
	struct list assets;
	struct list side_band;
	struct buffer packed;
	ZSTD_CCtx *zstd;
	struct pool *pool;
	const struct record *events; /* what the lanes are working on */
	size_t nr_events;
	size_t batch_events;
	unsigned int nr_lanes;
	struct lane lanes[];
};

struct writer *writer_new(struct chunk_sink *sink, unsigned int lanes)
{
	unsigned int count = min(max(lanes, 1U), (unsigned int)MAX_LANES);
	struct writer *writer = calloc(1, sizeof(*writer) + count * sizeof(struct lane));
	bool whole;

	if (!writer)
		return NULL;
	writer->stream.sink = sink;
	writer->assets.header.kind = CHUNK_ASSETS;
	writer->side_band.header.kind = CHUNK_SIDE_BAND;
	writer->nr_lanes = count;
	writer->pool = pool_new(count);
	whole = writer->pool;
	for (unsigned int i = 0; whole && i < count; i++) {
		writer->lanes[i].writer = writer;
		writer->lanes[i].encoder = encoder_new();
		whole = writer->lanes[i].encoder;
	}
	if (whole)
		return writer;
	writer_free(writer);
	return NULL;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	pool_free(writer->pool);
	for (unsigned int i = 0; i < writer->nr_lanes; i++) {
		encoder_free(writer->lanes[i].encoder);
		buffer_free(&writer->lanes[i].chunks);
	}
	buffer_free(&writer->assets.bytes);
	buffer_free(&writer->side_band.bytes);
	buffer_free(&writer->packed);
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}

static int write_list(struct writer *writer, struct list *list, struct tracedec_error *err)
{
	if (!list->header.records)
		return 0;
	buffer_clear(&writer->packed);
	if (!chunk_pack(&writer->packed, list->header, &list->bytes, 1, &writer->zstd))
		return fail_memory(err);
	buffer_clear(&list->bytes);
	list->header = (struct chunk_header){ .kind = list->header.kind };
	return chunk_stream_put(&writer->stream, writer->packed.data, writer->packed.size, err);
}

static int list_put(struct writer *writer, struct list *list, const struct record *record,
		    struct tracedec_error *err)
{
	size_t before = list->bytes.size;

	fields_encode(&list->bytes, record);
	if (list->bytes.failed)
		return fail_memory(err);
	if (list->bytes.size - before > MAX_CHUNK_SIZE / 2) {
		list->bytes.size = before;
		return fail(err, -E2BIG, "a record of type %d is past the limit of %zu MiB",
			    record->type, MAX_CHUNK_SIZE / 2 / MIB);
	}
	list->header.time = max(list->header.time, record->time);
	if (++list->header.records < MAX_CHUNK_RECORDS && list->bytes.size < FULL_LIST_SIZE)
		return 0;
	return write_list(writer, list, err);
}

static struct lane *lane_of(struct writer *writer, const struct record *event)
{
	return &writer->lanes[(u32)hash_pair(event->tid, 0) % writer->nr_lanes];
}

static int lane_put(struct lane *lane, const struct record *event, struct tracedec_error *err)
{
	if (encoder_is_full(lane->encoder)) {
		if (!encoder_pack(lane->encoder, &lane->chunks))
			return fail_memory(err);
		lane->nr_chunks++;
	}
	return encoder_put(lane->encoder, event, err);
}

int writer_put(struct writer *writer, const struct record *record, struct tracedec_error *err)
{
	if (record_is_asset(record->type))
		return list_put(writer, &writer->assets, record, err);
	if (!record_is_event(record->type))
		return list_put(writer, &writer->side_band, record, err);
	writer->batch_events++;
	return lane_put(lane_of(writer, record), record, err);
}

static void encode_job(struct job *job, unsigned int worker)
{
	struct lane *lane = container_of(job, struct lane, job);
	struct writer *writer = lane->writer;

	for (size_t i = 0; i < writer->nr_events && !lane->ret; i++) {
		if (lane_of(writer, &writer->events[i]) == lane)
			lane->ret = lane_put(lane, &writer->events[i], &lane->err);
	}
}

static void pack_job(struct job *job, unsigned int worker)
{
	struct lane *lane = container_of(job, struct lane, job);

	if (!lane->ret && !encoder_pack(lane->encoder, &lane->chunks))
		lane->ret = fail_memory(&lane->err);
}

static int run_lanes(struct writer *writer, void (*run)(struct job *, unsigned int), size_t events,
		     struct tracedec_error *err)
{
	bool parallel = writer->nr_lanes > 1 && events >= MIN_PARALLEL_EVENTS;
	int ret = 0;

	for (unsigned int i = 0; i < writer->nr_lanes; i++) {
		struct job *job = &writer->lanes[i].job;

		*job = (struct job){ .run = run };
		if (parallel)
			pool_submit(writer->pool, job);
		else
			run(job, 0);
	}
	for (unsigned int i = 0; i < writer->nr_lanes; i++) {
		struct lane *lane = &writer->lanes[i];

		if (parallel)
			pool_wait(writer->pool, &lane->job);
		if (lane->ret && !ret)
			ret = fail(err, lane->ret, "%s", lane->err.message);
	}
	return ret;
}

int writer_put_events(struct writer *writer, const struct record *events, size_t count,
		      struct tracedec_error *err)
{
	writer->events = events;
	writer->nr_events = count;
	writer->batch_events += count;
	return run_lanes(writer, encode_job, count, err);
}

int writer_put_chunks(struct writer *writer, struct buffer *chunks, struct tracedec_error *err)
{
	return chunks->size ? chunk_stream_put(&writer->stream, chunks->data, chunks->size, err) :
			      0;
}

bool writer_is_full(const struct writer *writer)
{
	for (unsigned int i = 0; i < writer->nr_lanes; i++) {
		const struct lane *lane = &writer->lanes[i];

		if (lane->nr_chunks || encoder_size(lane->encoder) >= FULL_LANE_SIZE)
			return true;
	}
	return writer->batch_events >= FULL_BATCH_EVENTS;
}

bool writer_is_overfull(const struct writer *writer)
{
	unsigned int chunks = 0;

	for (unsigned int i = 0; i < writer->nr_lanes; i++)
		chunks += writer->lanes[i].nr_chunks;
	return chunks >= OVERFULL_BATCH_CHUNKS || writer->batch_events >= OVERFULL_BATCH_EVENTS;
}

static int end_batch(struct writer *writer, enum chunk_kind mark, u64 time,
		     struct tracedec_error *err)
{
	int ret = write_list(writer, &writer->assets, err);

	if (!ret)
		ret = write_list(writer, &writer->side_band, err);
	if (!ret)
		ret = run_lanes(writer, pack_job, writer->batch_events, err);
	for (unsigned int i = 0; !ret && i < writer->nr_lanes; i++) {
		struct buffer *chunks = &writer->lanes[i].chunks;

		ret = chunk_stream_put(&writer->stream, chunks->data, chunks->size, err);
		buffer_clear(chunks);
		writer->lanes[i].nr_chunks = 0;
	}
	writer->batch_events = 0;
	return ret ?: chunk_stream_mark(&writer->stream, mark, time, err);
}

int writer_flush(struct writer *writer, u64 time, struct tracedec_error *err)
{
	return end_batch(writer, CHUNK_MARK, time, err);
}

int writer_finish(struct writer *writer, u64 time, struct tracedec_error *err)
{
	struct record end = record_of_trace(RECORD_END, time);

	return writer_put(writer, &end, err) ?: end_batch(writer, CHUNK_END, time, err);
}
