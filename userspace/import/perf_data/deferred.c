// SPDX-License-Identifier: GPL-2.0-only
#include "import/perf_data/deferred.h"
#include "perf/side_band.h"
#include "perf/stack.h"

/* Beyond these the oldest sample stops waiting, and has no user frames. */
#define MAX_WAITING_RECORDS (1U << 21)
#define MAX_WAITING_BYTES (256 * MIB)

struct thread_chain {
	u32 tid;
	struct deferred_chain *chain;
};

static void chain_put(struct deferred_chain *chain)
{
	if (!chain || --chain->refs)
		return;
	free(chain->addresses);
	free(chain);
}

void perf_item_get(const struct perf_item *item)
{
	perf_chunk_get(item->chunk);
	if (item->deferred)
		item->deferred->refs++;
}

void perf_item_put(const struct perf_item *item)
{
	perf_chunk_put(item->chunk);
	chain_put(item->deferred);
}

void deferred_queue_init(struct deferred_queue *queue)
{
	*queue = (struct deferred_queue){ .threads = TABLE(struct thread_chain, tid) };
}

void deferred_queue_free(struct deferred_queue *queue)
{
	struct thread_chain *thread;

	for (size_t i = queue->taken; i < queue->items.count; i++)
		perf_item_put(&queue->items.items[i]);
	table_for_each(thread, &queue->threads)
		chain_put(thread->chain);
	array_free(&queue->items);
	table_free(&queue->threads);
}

static void stop_waiting(struct deferred_queue *queue, struct thread_chain *thread)
{
	if (!thread)
		return;
	thread->chain->pending = false;
	chain_put(thread->chain);
	table_remove(&queue->threads, thread);
}

static bool link_sample(struct deferred_queue *queue, struct perf_item *item)
{
	struct deferred_chain *chain;
	struct thread_chain *thread;
	struct perf_sample sample;
	u64 cookie;

	if (!perf_sample_parse(&item->event->attr, &item->record, &sample) ||
	    !perf_sample_cookie(&sample, &cookie))
		return true;
	thread = table_find(&queue->threads, &sample.origin.tid);
	if (!thread || thread->chain->cookie != cookie) {
		/* The thread has been in user mode since, so the record of the last chain was lost. */
		stop_waiting(queue, thread);
		chain = malloc(sizeof(*chain));
		thread = chain ? table_add(&queue->threads, &sample.origin.tid) : NULL;
		if (!thread) {
			free(chain);
			return false;
		}
		*chain = (struct deferred_chain){ .refs = 1, .cookie = cookie, .pending = true };
		thread->chain = chain;
	}
	item->deferred = thread->chain;
	item->deferred->refs++;
	return true;
}

static bool complete_chain(struct deferred_queue *queue, const struct perf_item *item)
{
	struct deferred_chain *chain;
	struct thread_chain *thread;
	struct perf_origin origin;
	struct cursor addresses;
	u64 cookie;

	perf_origin_parse(&item->event->attr, &item->record, &origin);
	thread = table_find(&queue->threads, &origin.tid);
	if (!thread || !perf_deferred_chain_parse(&item->record, &cookie, &addresses) ||
	    cookie != thread->chain->cookie)
		return true;
	chain = thread->chain;
	if (cursor_left(&addresses)) {
		chain->addresses = malloc(cursor_left(&addresses));
		if (!chain->addresses)
			return false;
		chain->size = cursor_left(&addresses);
		cursor_read(&addresses, chain->addresses, chain->size);
	}
	stop_waiting(queue, thread);
	return true;
}

static bool follow_record(struct deferred_queue *queue, struct perf_item *item)
{
	struct record exit;
	u64 time;

	if (item->record.type == PERF_RECORD_SAMPLE)
		return !perf_attr_defers_chain(&item->event->attr) || link_sample(queue, item);
	if (item->record.type == PERF_RECORD_DEFERRED_CHAIN)
		return complete_chain(queue, item);
	if (item->record.type == PERF_RECORD_EXIT && perf_task_parse(&item->record, &exit, &time))
		stop_waiting(queue, table_find(&queue->threads, &exit.tid));
	return true;
}

bool deferred_queue_add(struct deferred_queue *queue, struct perf_item item)
{
	if (queue->taken > queue->items.count / 2) {
		queue->items.count -= queue->taken;
		memmove(queue->items.items, queue->items.items + queue->taken,
			queue->items.count * sizeof(item));
		queue->taken = 0;
	}
	if (!follow_record(queue, &item) || !array_push(&queue->items, item)) {
		perf_item_put(&item);
		return false;
	}
	queue->bytes += item.record.size;
	return true;
}

const struct perf_item *deferred_queue_take(struct deferred_queue *queue, bool flush)
{
	size_t waiting = queue->items.count - queue->taken;
	struct perf_item *item;

	if (!waiting)
		return NULL;
	item = &queue->items.items[queue->taken];
	if (item->deferred && item->deferred->pending) {
		if (!flush && waiting < MAX_WAITING_RECORDS && queue->bytes < MAX_WAITING_BYTES)
			return NULL;
		/* The chain may still be completed, which a worker must not see. */
		chain_put(item->deferred);
		item->deferred = NULL;
	}
	queue->taken++;
	queue->bytes -= item->record.size;
	return item;
}
