// SPDX-License-Identifier: GPL-2.0-only
/*
 * Replays the samples of a real trace from 64 rings through the recorder's stages: parsing, the
 * merge by time, delta encoding and compression. The kernel's side, the assets and the disk are
 * left out. The first row has only the parsing and the merge, which one thread does for all workers.
 *
 * Usage: replay [--quick] TRACE
 */
#include <stdio.h>

#include "support/ring_writer.h"
#include "base/clock.h"
#include "base/pool.h"
#include "capture/backend/ring.h"
#include "trace/tdc/reader.h"
#include "trace/tdc/writer.h"

#define NR_RINGS 64
#define SAMPLES_PER_RING 800 /* one batch, at 999 Hz */
#define RING_BYTES (8 * MIB)
#define SAMPLES_PER_ROUND 50

struct replay {
	struct record_sink loader;
	struct chunk_sink sink;
	struct buffer rings[NR_RINGS];
	u64 samples;
	u64 written;
	u32 ring;
	u32 in_ring;
};

/* Each ring gets a stretch of the trace, as a thread of its own. */
static int load_record(struct record_sink *sink, const struct record *record,
		       struct tracedec_error *err)
{
	struct replay *replay = container_of(sink, struct replay, loader);
	struct record sample = *record;
	struct buffer *ring;

	if (record->type != RECORD_SAMPLE || replay->ring == NR_RINGS)
		return 0;
	ring = &replay->rings[replay->ring];
	sample.cpu = replay->ring;
	sample.pid = sample.tid = 1000 + replay->ring;
	sample.time = ++replay->in_ring * NSEC_PER_MSEC - replay->ring;
	append_sample(ring, &sample);
	replay->samples++;
	if (replay->in_ring == SAMPLES_PER_RING || ring->size >= RING_BYTES) {
		replay->ring++;
		replay->in_ring = 0;
	}
	return ring->failed ? fail_memory(err) : 0;
}

static int load_once(struct replay *replay, const char *path, struct tracedec_error *err)
{
	struct source *source = NULL;
	struct block *block;
	struct input *input;
	void *scratch = NULL;
	int ret = input_open(path, &input, err);

	if (ret)
		return ret;
	ret = reader_open(input, &source, err);
	while (!ret && (ret = source->ops->read(source, &replay->loader, &block, err)) > 0) {
		ret = source->ops->decode(source, block, &scratch, &replay->loader, err);
		source->ops->release(source, block, NULL, NULL);
	}
	if (scratch)
		source->ops->free_scratch(scratch);
	if (source)
		source->ops->free(source);
	input_free(input);
	return ret ?: replay->samples ? 0 : fail(err, -ENODATA, "%s has no samples", path);
}

static int count_chunk(struct chunk_sink *sink, const void *data, size_t size,
		       struct tracedec_error *err)
{
	container_of(sink, struct replay, sink)->written += size;
	return 0;
}

/* Returns the bytes that it took from the rings, or a negative errno value. @writer may be NULL. */
static s64 play_batch(struct replay *replay, struct writer *writer, struct record_queue *queue,
		      struct tracedec_error *err)
{
	struct ring rings[NR_RINGS];
	s64 bytes = 0;
	int ret = 0;

	for (u32 i = 0; i < NR_RINGS; i++) {
		rings[i] = (struct ring){ .data = replay->rings[i].data,
					  .size = BIT(32),
					  .mapped = replay->rings[i].size };
		bytes += replay->rings[i].size;
	}
	for (queue->limit = 0; !ret && queue->limit < SAMPLES_PER_RING * NSEC_PER_MSEC;) {
		queue->limit += SAMPLES_PER_ROUND * NSEC_PER_MSEC;
		for (u32 i = 0; !ret && i < NR_RINGS; i++)
			ret = ring_drain(&rings[i], rings[i].mapped, queue, err);
		if (!ret && !record_queue_sort(queue))
			ret = fail_memory(err);
		if (!ret && writer)
			ret = writer_put_events(writer, queue->records.items, queue->records.count,
						err);
		if (!ret && writer && writer_is_full(writer))
			ret = writer_flush(writer, queue->limit, err);
		record_queue_clear(queue);
	}
	if (!ret && writer)
		ret = writer_flush(writer, queue->limit, err);
	return ret ?: bytes;
}

static int measure(struct replay *replay, unsigned int shards, int batches,
		   struct tracedec_error *err)
{
	double samples = (double)replay->samples * batches, wall, cpu;
	struct record_queue queue = {};
	clock_t used = clock();
	u64 start = clock_now();
	s64 bytes = 0;

	replay->written = 0;
	for (int i = 0; bytes >= 0 && i < batches; i++) {
		struct writer *writer = shards ? writer_new(&replay->sink, shards) : NULL;

		bytes = writer || !shards ? play_batch(replay, writer, &queue, err) :
					    fail_memory(err);
		writer_free(writer);
	}
	record_queue_free(&queue);
	if (bytes < 0)
		return bytes;
	wall = (double)(clock_now() - start) / NSEC_PER_SEC;
	cpu = (double)(clock() - used) / CLOCKS_PER_SEC;
	if (shards)
		printf("| %u ", shards);
	else
		printf("| the serial stage alone ");
	printf("| %.0f | %.0f | %.2f | %.0f |\n", samples / wall,
	       (double)bytes * batches / wall / 1e6, cpu / samples * 1e6,
	       replay->written / samples);
	return 0;
}

int main(int argc, char **argv)
{
	struct replay replay = { .loader.put = load_record, .sink.put = count_chunk };
	int batches = argc == 3 && !strcmp(argv[1], "--quick") ? 2 : 10, ret = 0;
	struct tracedec_error err;

	if (argc < 2) {
		fputs("usage: replay [--quick] TRACE\n", stderr);
		return 2;
	}
	while (!ret && replay.ring < NR_RINGS)
		ret = load_once(&replay, argv[argc - 1], &err);
	if (!ret)
		puts("| workers | samples/s | MB/s from the rings | CPU µs per sample | "
		     "bytes per sample |\n| --- | ---: | ---: | ---: | ---: |");
	ret = ret ?: measure(&replay, 0, batches, &err);
	for (unsigned int shards = 1; !ret && shards <= min(pool_cpus(), 8U); shards *= 2)
		ret = measure(&replay, shards, batches, &err);
	if (ret)
		fprintf(stderr, "replay: %s\n", err.message);
	for (u32 i = 0; i < NR_RINGS; i++)
		buffer_free(&replay.rings[i]);
	return !!ret;
}
