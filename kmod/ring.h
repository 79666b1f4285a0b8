/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRACECAP_RING_H
#define TRACECAP_RING_H

#include <linux/irq_work.h>
#include <linux/wait.h>

#include "tracecap.h"

/**
 * struct ring - records on their way from one CPU to the reader
 * @data: the pages, mapped twice in a row; NULL until ring_alloc()
 * @pages: as they are mapped at @data
 * @control: shared with the reader, who may write anything there
 * @size: a power of two, or zero if the ring is not used
 * @head: the true head, of which the reader has a copy
 * @woken_at: the head when the reader was last woken
 * @busy: a record is being written
 * @readers: where poll() waits
 * @wakeup: wakes them from a context that may take a lock
 */
struct ring {
	void *data;
	struct page **pages;
	struct tracecap_ring_control *control;
	size_t size;
	u64 head;
	u64 woken_at;
	bool busy;
	wait_queue_head_t *readers;
	struct irq_work wakeup;
};

/* The free space of a ring while a record is built in it: @pos moves from @start towards @end. */
struct ring_space {
	void *start;
	void *pos;
	void *end;
};

void ring_init(struct ring *ring, size_t size, struct tracecap_ring_control *control,
	       wait_queue_head_t *readers);
int ring_alloc(struct ring *ring, int node);
void ring_destroy(struct ring *ring);
struct page *ring_page(struct ring *ring, unsigned long index);
bool ring_readable(struct ring *ring);
size_t ring_room(struct ring *ring);

bool ring_begin(struct ring *ring, size_t least, struct ring_space *space);
void ring_commit(struct ring *ring, const struct ring_space *space);

static inline size_t space_left(const struct ring_space *space)
{
	return space->end - space->pos;
}

/* The caller has made sure that there is room. */
static inline void *space_take(struct ring_space *space, size_t size)
{
	space->pos += size;
	return space->pos - size;
}

#endif
