// SPDX-License-Identifier: GPL-2.0-only
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "trace/live/chunk_queue.h"
#include "trace/tdc/replay.h"
#include "trace/whole.h"

struct queued {
	struct block block;
	struct queued *next;
	struct chunk_header header;
	u8 payload[];
};

struct dropped {
	u64 counts[NR_LOSS_CAUSES];
	u64 since;
	u64 until;
};

struct feed {
	struct source source;
	struct chunk_sink sink;
	struct replay replay; /* the reading thread's */
	size_t limit;
	int event_fd;

	pthread_mutex_t lock; /* guards all below */
	struct queued *head;
	struct queued *tail;
	size_t bytes;
	struct dropped dropped;
	u64 time; /* of the latest mark */
	bool in_batch; /* events have been queued since the last mark that was */
	bool closed;
};

static struct feed *to_feed(struct source *source)
{
	return container_of(source, struct feed, source);
}

static bool has_room(const struct feed *feed, const struct chunk_header *header)
{
	if (header->kind == CHUNK_END || (header->kind == CHUNK_MARK && feed->in_batch))
		return true;
	if (header->kind == CHUNK_EVENTS || header->kind == CHUNK_MARK)
		return feed->bytes < feed->limit;
	return feed->bytes / 2 < feed->limit;
}

static void drop(struct feed *feed, const struct chunk_header *header)
{
	struct dropped *dropped = &feed->dropped;

	if (!dropped->until)
		dropped->since = feed->time;
	dropped->until =
		max(dropped->until, header->kind == CHUNK_ASSETS ? feed->time : header->time);
	dropped->counts[LOSS_SAMPLES] += header->samples;
	dropped->counts[header->kind == CHUNK_EVENTS ? LOSS_SCHED : LOSS_SIDE_BAND] +=
		header->records - header->samples;
}

static void enqueue(struct feed *feed, struct queued *chunk)
{
	u32 kind = chunk->header.kind;

	if (feed->head) {
		feed->tail->next = chunk;
	} else {
		feed->head = chunk;
		eventfd_write(feed->event_fd, 1);
	}
	feed->tail = chunk;
	feed->bytes += sizeof(*chunk) + chunk->header.stored_size;
	feed->closed |= kind == CHUNK_END;
	if (kind >= CHUNK_EVENTS)
		feed->in_batch = kind == CHUNK_EVENTS;
	if (kind == CHUNK_MARK)
		feed->time = chunk->header.time;
}

static int feed_put(struct chunk_sink *sink, const void *data, size_t size,
		    struct tracedec_error *err)
{
	struct feed *feed = container_of(sink, struct feed, sink);
	struct chunk_header header;
	struct queued *chunk;

	if (!chunk_header_parse(data, size, &header))
		return 0; /* the file header */
	chunk = malloc(sizeof(*chunk) + header.stored_size);
	if (!chunk)
		return fail_memory(err);
	*chunk = (struct queued){ .block.last_time = header.time,
				  .block.ends_batch = header.kind != CHUNK_EVENTS,
				  .header = header };
	memcpy(chunk->payload, (const u8 *)data + sizeof(header), header.stored_size);

	pthread_mutex_lock(&feed->lock);
	if (has_room(feed, &header)) {
		enqueue(feed, chunk);
	} else {
		drop(feed, &header);
		free(chunk);
	}
	pthread_mutex_unlock(&feed->lock);
	return 0;
}

/* Returns 1 with a chunk, 0 at the end, or -EAGAIN. */
static int dequeue(struct feed *feed, struct queued **chunk, struct dropped *dropped)
{
	eventfd_t count;
	int ret;

	pthread_mutex_lock(&feed->lock);
	*dropped = feed->dropped;
	feed->dropped = (struct dropped){};
	*chunk = feed->head;
	ret = *chunk ? 1 : feed->closed ? 0 : -EAGAIN;
	if (*chunk) {
		feed->head = (*chunk)->next;
		feed->bytes -= sizeof(**chunk) + (*chunk)->header.stored_size;
	}
	if (*chunk && !feed->head && !feed->closed)
		eventfd_read(feed->event_fd, &count);
	pthread_mutex_unlock(&feed->lock);
	return ret;
}

static int put_losses(const struct dropped *dropped, struct record_sink *sink,
		      struct tracedec_error *err)
{
	int ret = 0;

	for (int cause = 0; !ret && cause < NR_LOSS_CAUSES; cause++) {
		struct record loss = record_of_trace(RECORD_LOSS, dropped->until);

		loss.loss = (struct loss_record){ cause, dropped->counts[cause], dropped->since };
		if (loss.loss.count)
			ret = sink->put(sink, &loss, err);
	}
	return ret;
}

static int replay_queued(struct replay *replay, const struct queued *chunk,
			 struct record_sink *sink, struct tracedec_error *err)
{
	struct replay_result result;
	int ret = replay_chunk(replay, &chunk->header, chunk->payload, sink, &result, err);

	if (!ret && result.damage)
		return fail(err, -EBADMSG, "cannot read the live trace: %s", result.damage);
	return ret;
}

static int feed_read(struct source *source, struct record_sink *sink, struct block **block,
		     struct tracedec_error *err)
{
	struct feed *feed = to_feed(source);

	for (;;) {
		struct dropped dropped;
		struct queued *chunk;
		int found = dequeue(feed, &chunk, &dropped);
		int ret = put_losses(&dropped, sink, err);

		if (!chunk)
			return ret ?: found;
		if (!ret && chunk->header.kind >= CHUNK_EVENTS) {
			*block = &chunk->block;
			return 1;
		}
		if (!ret)
			ret = replay_queued(&feed->replay, chunk, sink, err);
		free(chunk);
		if (ret)
			return ret;
	}
}

static int feed_decode(struct source *source, struct block *block, void **scratch,
		       struct record_sink *sink, struct tracedec_error *err)
{
	struct queued *chunk = container_of(block, struct queued, block);
	struct replay *replay;

	if (chunk->header.kind != CHUNK_EVENTS)
		return 0;
	replay = replay_of_scratch(scratch);
	return replay ? replay_queued(replay, chunk, sink, err) : fail_memory(err);
}

static int feed_release(struct source *source, struct block *block, struct record_sink *sink,
			struct tracedec_error *err)
{
	free(container_of(block, struct queued, block));
	return 0;
}

static void feed_free(struct source *source)
{
	struct feed *feed = to_feed(source);

	while (feed->head) {
		struct queued *chunk = feed->head;

		feed->head = chunk->next;
		free(chunk);
	}
	replay_clear(&feed->replay);
	pthread_mutex_destroy(&feed->lock);
	close(feed->event_fd);
	free(feed);
}

static const struct source_ops feed_ops = {
	.format = "tdc",
	.read = feed_read,
	.decode = feed_decode,
	.release = feed_release,
	.free_scratch = replay_free_scratch,
	.free = feed_free,
};

struct source *feed_new(size_t limit)
{
	struct feed *feed = calloc(1, sizeof(*feed));

	if (!feed)
		return NULL;
	feed->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (feed->event_fd < 0) {
		free(feed);
		return NULL;
	}
	feed->source.ops = &feed_ops;
	feed->sink.put = feed_put;
	feed->limit = limit;
	pthread_mutex_init(&feed->lock, NULL);
	return &feed->source;
}

struct chunk_sink *feed_sink(struct source *source)
{
	return &to_feed(source)->sink;
}

int feed_fd(struct source *source)
{
	return to_feed(source)->event_fd;
}

void feed_close(struct source *source)
{
	struct feed *feed = to_feed(source);

	pthread_mutex_lock(&feed->lock);
	feed->closed = true;
	eventfd_write(feed->event_fd, 1);
	pthread_mutex_unlock(&feed->lock);
}
