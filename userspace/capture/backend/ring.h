/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading the records of include/uapi/tracecap.h from a mapped ring.
 *
 * Nothing is copied: the queued records point into the rings, whose space is given back to the
 * kernel only after the queue has been written.
 */
#ifndef CAPTURE_BACKEND_RING_H
#define CAPTURE_BACKEND_RING_H

#include "capture/record_queue.h"

/**
 * struct ring - the reader's view of a ring in which no record is split by the end
 * @data: its first byte, aligned to 8
 * @size: positions are taken modulo this, a power of two
 * @mapped: readable bytes at @data. If that is more than @size a record may run past the end;
 *	otherwise the writer fills the end with TRACECAP_RECORD_PAD.
 * @part_size: 0, or the ring is cut into parts of this size, a power of two. @mapped then holds for
 *	each part, and a record may run past the end of any.
 * @part_stride: from the start of one part to the next
 * @tail: the position of the first record that has not been read
 */
struct ring {
	const u8 *data;
	u64 size;
	u64 mapped;
	u64 part_size;
	u64 part_stride;
	u64 tail;
};

/*
 * Adds the records before @head to @queue, and advances the tail. It stops at the first one that is
 * later than the queue's limit. The caller loads @head with acquire semantics. -EBADMSG if the ring
 * is corrupt.
 */
int ring_drain(struct ring *ring, u64 head, struct record_queue *queue, struct tracedec_error *err);

#endif
