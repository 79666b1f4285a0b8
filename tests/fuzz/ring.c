// SPDX-License-Identifier: GPL-2.0-only
/* Any bytes as a capture ring, and what it yields through the merge and into the writer. */
#include "base/cursor.h"
#include "capture/backend/ring.h"
#include "trace/tdc/writer.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static int discard(struct chunk_sink *sink, const void *data, size_t size,
		   struct tracedec_error *err)
{
	return 0;
}

static void write_queue(struct record_queue *queue)
{
	struct chunk_sink sink = { discard };
	struct writer *writer = writer_new(&sink, 1);

	if (writer && record_queue_sort(queue) &&
	    !writer_put_events(writer, queue->records.items, queue->records.count, NULL))
		writer_finish(writer, UINT64_MAX, NULL);
	writer_free(writer);
}

/* The first eight bytes choose the ring's size and its two positions. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct cursor cur = cursor_over(data, size);
	u64 tail = cursor_u16(&cur) * 8ULL, used = cursor_u16(&cur), shrink = cursor_u32(&cur) % 4;
	struct record_queue queue = { .limit = UINT64_MAX / 2 };
	struct ring ring = { .size = 8, .mapped = cursor_left(&cur), .tail = tail };
	u8 *bytes = ring.mapped >= 64 ? malloc(ring.mapped) : NULL;

	if (!bytes)
		return 0;
	cursor_read(&cur, bytes, ring.mapped);
	while (ring.size << (shrink + 1) <= ring.mapped)
		ring.size *= 2;
	ring.data = bytes;
	ring_drain(&ring, tail + used, &queue, NULL);
	if (ring.tail - tail > used)
		abort();
	if (queue.records.count)
		write_queue(&queue);
	record_queue_free(&queue);
	free(bytes);
	return 0;
}
