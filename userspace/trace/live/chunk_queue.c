// SPDX-License-Identifier: GPL-2.0-only
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "trace/live/chunk_queue.h"
#include "trace/tdc/replay.h"
#include "trace/whole.h"

#define MAX_SIDE_BAND (16 * MIB)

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

struct chunk_queue {
	struct source source;
	struct chunk_sink sink;
	struct replay replay; /* the reading thread's */
	size_t limit;
	int event_fd;

	pthread_mutex_t lock; /* guards all below */
	struct queued *head;
	struct queued *tail;
	size_t bytes;
	size_t side_band_bytes; /* those of side band and assets */
	pthread_cond_t has_shrunk;
	bool abandoned; /* nobody will read any more */
	struct dropped dropped;
	u64 time; /* when the latest batch ended */
	bool in_batch; /* events have been queued since the last queued end of a batch */
	bool closed;
};

static struct chunk_queue *to_queue(struct source *source)
{
	return container_of(source, struct chunk_queue, source);
}

static bool has_room(const struct chunk_queue *queue, const struct chunk_header *header)
{
	if (header->kind == CHUNK_END || (header->kind == CHUNK_BATCH_END && queue->in_batch))
		return true;
	return header->kind < CHUNK_EVENTS || queue->bytes - queue->side_band_bytes < queue->limit;
}

static void drop(struct chunk_queue *queue, const struct chunk_header *header)
{
	struct dropped *dropped = &queue->dropped;

	if (!dropped->until)
		dropped->since = queue->time;
	dropped->until = max(dropped->until, header->time);
	dropped->counts[LOSS_UNREAD_SAMPLES] += header->samples;
	dropped->counts[LOSS_UNREAD_SCHED] += header->records - header->samples;
}

static void enqueue(struct chunk_queue *queue, struct queued *chunk)
{
	u32 kind = chunk->header.kind;

	if (queue->head) {
		queue->tail->next = chunk;
	} else {
		queue->head = chunk;
		eventfd_write(queue->event_fd, 1);
	}
	queue->tail = chunk;
	queue->bytes += sizeof(*chunk) + chunk->header.stored_size;
	if (kind < CHUNK_EVENTS)
		queue->side_band_bytes += sizeof(*chunk) + chunk->header.stored_size;
	queue->closed |= kind == CHUNK_END;
	if (kind >= CHUNK_EVENTS)
		queue->in_batch = kind == CHUNK_EVENTS;
	if (kind == CHUNK_BATCH_END)
		queue->time = chunk->header.time;
}

static int chunk_queue_put(struct chunk_sink *sink, const void *data, size_t size,
			   struct tracedec_error *err)
{
	struct chunk_queue *queue = container_of(sink, struct chunk_queue, sink);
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

	pthread_mutex_lock(&queue->lock);
	while (queue->side_band_bytes >= MAX_SIDE_BAND && !queue->abandoned)
		pthread_cond_wait(&queue->has_shrunk, &queue->lock);
	if (has_room(queue, &header)) {
		enqueue(queue, chunk);
	} else {
		drop(queue, &header);
		free(chunk);
	}
	pthread_mutex_unlock(&queue->lock);
	return 0;
}

/* Returns 1 with a chunk, 0 at the end, or -EAGAIN. */
static int dequeue(struct chunk_queue *queue, struct queued **chunk, struct dropped *dropped)
{
	eventfd_t count;
	int ret;

	pthread_mutex_lock(&queue->lock);
	*dropped = queue->dropped;
	queue->dropped = (struct dropped){};
	*chunk = queue->head;
	ret = *chunk ? 1 : queue->closed ? 0 : -EAGAIN;
	if (*chunk) {
		queue->head = (*chunk)->next;
		queue->bytes -= sizeof(**chunk) + (*chunk)->header.stored_size;
	}
	if (*chunk && (*chunk)->header.kind < CHUNK_EVENTS) {
		queue->side_band_bytes -= sizeof(**chunk) + (*chunk)->header.stored_size;
		pthread_cond_signal(&queue->has_shrunk);
	}
	if (*chunk && !queue->head && !queue->closed)
		eventfd_read(queue->event_fd, &count);
	pthread_mutex_unlock(&queue->lock);
	return ret;
}

static int put_losses(const struct dropped *dropped, struct record_sink *sink,
		      struct tracedec_error *err)
{
	int ret = 0;

	for (int cause = 0; !ret && cause < NR_LOSS_CAUSES; cause++) {
		struct record loss = record_of_trace(RECORD_LOSS, dropped->until);

		loss.loss =
			(struct loss_record){ cause, dropped->counts[cause], dropped->since, 0 };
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

static int chunk_queue_read(struct source *source, struct record_sink *sink, struct block **block,
			    struct tracedec_error *err)
{
	struct chunk_queue *queue = to_queue(source);

	for (;;) {
		struct dropped dropped;
		struct queued *chunk;
		int found = dequeue(queue, &chunk, &dropped);
		int ret = put_losses(&dropped, sink, err);

		if (!chunk)
			return ret ?: found;
		if (!ret && chunk->header.kind >= CHUNK_EVENTS) {
			*block = &chunk->block;
			return 1;
		}
		if (!ret)
			ret = replay_queued(&queue->replay, chunk, sink, err);
		free(chunk);
		if (ret)
			return ret;
	}
}

static int chunk_queue_decode(struct source *source, struct block *block, void **scratch,
			      struct record_sink *sink, struct tracedec_error *err)
{
	struct queued *chunk = container_of(block, struct queued, block);
	struct replay *replay;

	if (chunk->header.kind != CHUNK_EVENTS)
		return 0;
	replay = replay_of_scratch(scratch);
	return replay ? replay_queued(replay, chunk, sink, err) : fail_memory(err);
}

static int chunk_queue_release(struct source *source, struct block *block, struct record_sink *sink,
			       struct tracedec_error *err)
{
	free(container_of(block, struct queued, block));
	return 0;
}

static void chunk_queue_free(struct source *source)
{
	struct chunk_queue *queue = to_queue(source);

	while (queue->head) {
		struct queued *chunk = queue->head;

		queue->head = chunk->next;
		free(chunk);
	}
	replay_clear(&queue->replay);
	pthread_cond_destroy(&queue->has_shrunk);
	pthread_mutex_destroy(&queue->lock);
	close(queue->event_fd);
	free(queue);
}

static const struct source_ops chunk_queue_ops = {
	.format = "tdc",
	.read = chunk_queue_read,
	.decode = chunk_queue_decode,
	.release = chunk_queue_release,
	.free_scratch = replay_free_scratch,
	.free = chunk_queue_free,
};

struct source *chunk_queue_new(size_t limit)
{
	struct chunk_queue *queue = calloc(1, sizeof(*queue));

	if (!queue)
		return NULL;
	queue->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (queue->event_fd < 0) {
		free(queue);
		return NULL;
	}
	queue->source.ops = &chunk_queue_ops;
	queue->sink.put = chunk_queue_put;
	queue->limit = limit;
	pthread_cond_init(&queue->has_shrunk, NULL);
	pthread_mutex_init(&queue->lock, NULL);
	return &queue->source;
}

struct chunk_sink *chunk_queue_sink(struct source *source)
{
	return &to_queue(source)->sink;
}

int chunk_queue_fd(struct source *source)
{
	return to_queue(source)->event_fd;
}

void chunk_queue_close(struct source *source)
{
	struct chunk_queue *queue = to_queue(source);

	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	eventfd_write(queue->event_fd, 1);
	pthread_mutex_unlock(&queue->lock);
}

void chunk_queue_abandon(struct source *source)
{
	struct chunk_queue *queue = to_queue(source);

	pthread_mutex_lock(&queue->lock);
	queue->abandoned = true;
	pthread_cond_signal(&queue->has_shrunk);
	pthread_mutex_unlock(&queue->lock);
}
