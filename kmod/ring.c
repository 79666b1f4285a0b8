// SPDX-License-Identifier: GPL-2.0-only
/*
 * A ring has one writer, its CPU, and one reader, and takes no lock.
 *
 * The size of a record is known only when the last page of its stack has been tried, so a writer
 * holds all the free space until it commits, and records cannot nest. They hardly need to: samples,
 * which may be NMIs, and the scheduler's records go to different rings. A writer that does
 * interrupt another on the same ring gets no space, and counts a loss.
 *
 * The reader can map the data only for reading. Of the control block the kernel reads just the
 * tail, and uses it for nothing but to limit the free space.
 */
#include <linux/mm.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "ring.h"

/* An oversized request must fail, not call the OOM killer. */
#define RING_GFP (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

static size_t watermark(const struct ring *ring)
{
	return ring->size / 4;
}

static void wake_readers(struct irq_work *work)
{
	wake_up_poll(container_of(work, struct ring, wakeup)->readers, EPOLLIN | EPOLLRDNORM);
}

void ring_init(struct ring *ring, size_t size, struct tracecap_ring_control *control,
	       wait_queue_head_t *readers)
{
	*ring = (struct ring){ .size = size, .control = control, .readers = readers };
	init_irq_work(&ring->wakeup, wake_readers);
}

static void free_page_array(struct page **pages, size_t count)
{
	while (count)
		__free_page(pages[--count]);
	kvfree(pages);
}

/* Writers may already be trying the ring. */
int ring_alloc(struct ring *ring, int node)
{
	size_t count = ring->size >> PAGE_SHIFT, done;
	struct page **pages;
	void *data;

	if (ring->data || !count)
		return 0;
	pages = kvcalloc(2 * count, sizeof(*pages), GFP_KERNEL_ACCOUNT);
	if (!pages)
		return -ENOMEM;
	for (done = 0; done < count; done++) {
		if (fatal_signal_pending(current))
			goto err_pages;
		pages[done] = alloc_pages_node(node, RING_GFP, 0);
		if (!pages[done])
			goto err_pages;
		pages[count + done] = pages[done];
		cond_resched();
	}
	data = vmap(pages, 2 * count, VM_MAP, PAGE_KERNEL);
	if (!data)
		goto err_pages;

	ring->pages = pages;
	/* Pairs with ring_data(). */
	smp_store_release(&ring->data, data);
	return 0;

err_pages:
	free_page_array(pages, done);
	return -ENOMEM;
}

/* The writers have stopped. */
void ring_destroy(struct ring *ring)
{
	if (!ring->data)
		return;
	irq_work_sync(&ring->wakeup);
	vunmap(ring->data);
	free_page_array(ring->pages, ring->size >> PAGE_SHIFT);
}

static void *ring_data(struct ring *ring)
{
	/* Pairs with ring_alloc(). */
	return smp_load_acquire(&ring->data);
}

struct page *ring_page(struct ring *ring, unsigned long index)
{
	if (!ring_data(ring) || index >= 2 * (ring->size >> PAGE_SHIFT))
		return NULL;
	return ring->pages[index];
}

/* An invalid tail makes the ring count as full. */
static size_t ring_used(struct ring *ring)
{
	/* Pairs with the reader's release: it has finished with what is about to be overwritten. */
	u64 tail = atomic64_read_acquire((atomic64_t *)&ring->control->tail);

	return min_t(u64, READ_ONCE(ring->head) - round_down(tail, 8), ring->size);
}

bool ring_readable(struct ring *ring)
{
	return ring_data(ring) && ring_used(ring) >= watermark(ring);
}

size_t ring_room(struct ring *ring)
{
	return ring_data(ring) ? ring->size - ring_used(ring) : 0;
}

/**
 * ring_begin() - start a record
 * @ring: a ring of this CPU, on which the caller stays until ring_commit()
 * @least: the free bytes that the record needs
 * @space: receives all the free space
 *
 * Context: Any, NMI included.
 * Return: false if the record is lost.
 */
bool ring_begin(struct ring *ring, size_t least, struct ring_space *space)
{
	void *data = ring_data(ring);
	size_t room;

	/* A writer that comes between the test and the store has finished before we go on. */
	if (unlikely(!data || READ_ONCE(ring->busy)))
		return false;
	WRITE_ONCE(ring->busy, true);
	barrier();

	room = ring->size - ring_used(ring);
	if (unlikely(room < least)) {
		WRITE_ONCE(ring->busy, false);
		return false;
	}
	space->start = data + (ring->head & (ring->size - 1));
	space->pos = space->start;
	space->end = space->start + room;
	return true;
}

/* Publishes the record in @space, and fills in the size in its header. */
void ring_commit(struct ring *ring, const struct ring_space *space)
{
	struct tracecap_header *header = space->start;
	size_t size = space->pos - space->start;
	u64 head = ring->head + size;

	header->size = size;
	WRITE_ONCE(ring->head, head);
	/* Pairs with the reader's acquire: the record is whole before the head shows it. */
	atomic64_set_release((atomic64_t *)&ring->control->head, head);

	/* Neither an NMI nor the holder of a run queue's lock may wake anyone. */
	if (head - ring->woken_at >= watermark(ring) && ring_used(ring) >= watermark(ring)) {
		ring->woken_at = head;
		irq_work_queue(&ring->wakeup);
	}
	barrier();
	WRITE_ONCE(ring->busy, false);
}
