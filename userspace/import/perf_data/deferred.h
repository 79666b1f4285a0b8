/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Joining samples to their deferred user call chains ("perf record --call-graph fp,defer").
 *
 * Such a sample has a cookie in place of its user frames. The kernel writes those in a record of
 * their own when the thread returns to user mode, which may be after a long sleep. So the sample,
 * and every record behind it, waits in a queue until then.
 */
#ifndef IMPORT_PERF_DATA_DEFERRED_H
#define IMPORT_PERF_DATA_DEFERRED_H

#include "import/perf_data/order.h"

/**
 * struct deferred_chain - the user frames of the samples that one entry into the kernel had
 * @refs: only the reading thread takes and drops references
 * @cookie: as in the samples
 * @pending: its record may still come
 * @addresses: a copy of the frames, or NULL if they have not come
 * @size: bytes in @addresses
 */
struct deferred_chain {
	u32 refs;
	u64 cookie;
	bool pending;
	void *addresses;
	size_t size;
};

struct deferred_queue {
	ARRAY(struct perf_item) items;
	size_t taken; /* items before this have left the queue */
	size_t bytes;
	struct table threads; /* the pending chain of each thread that has one */
};

void deferred_queue_init(struct deferred_queue *queue);
void deferred_queue_free(struct deferred_queue *queue);

/* Takes the next item in time order, and its references even if memory runs out. False if it did. */
bool deferred_queue_add(struct deferred_queue *queue, struct perf_item item);

/*
 * The next item that need not wait, or NULL. With @flush none waits. The caller must pass it to
 * perf_item_put() before the next call.
 */
const struct perf_item *deferred_queue_take(struct deferred_queue *queue, bool flush);

/* Takes or drops a reference to each thing that an item points to. */
void perf_item_get(const struct perf_item *item);
void perf_item_put(const struct perf_item *item);

#endif
