/* SPDX-License-Identifier: GPL-2.0-only */
/* Writing a record into one of this CPU's rings. The layout is explained in shared.h. */
#ifndef BPF_RING_H
#define BPF_RING_H

#include "arch.h"
#include "target.h"

struct writer {
	struct ring_state *ring;
	struct pending_record *pending;
	__u8 *data;
	__u32 size;
};

static __always_inline struct tracecap_header header_for(enum tracecap_record_type type, __u64 ids)
{
	return (struct tracecap_header){
		.type = type,
		.cpu = bpf_get_smp_processor_id(),
		.time = bpf_ktime_get_ns(),
		.pid = IDS_PID(ids),
		.tid = IDS_TID(ids),
	};
}

static __always_inline bool writer_find(struct writer *w, struct cpu_state *cpu,
					enum ring_kind kind)
{
	__u32 index = cpu->ring_map, slot = cpu->slot + cpu->rings[kind].pending.part;
	void *map = bpf_map_lookup_elem(&rings, &index);

	w->ring = &cpu->rings[kind];
	w->pending = &w->ring->pending;
	w->size = settings.ring_size[kind];
	w->data = map ? bpf_map_lookup_elem(map, &slot) : NULL;
	return w->data;
}

/* Like find_pending(). */
static __always_inline bool find_writer(struct writer *w, __u32 kind)
{
	struct cpu_state *cpu = this_cpu();

	return cpu && (kind ? writer_find(w, cpu, RING_SCHED) : writer_find(w, cpu, RING_SAMPLES));
}

/*
 * Up to COPY_SIZE bytes at an offset. The check is for the verifier, and never fails. So is
 * the rounding, where it demands aligned stores, as on RISC-V.
 */
static __always_inline void *writer_at(const struct writer *w, __u64 offset)
{
	barrier_var(offset);
	offset &= ~7ULL;
	return offset <= settings.ring_bytes ? w->data + offset : NULL;
}

static __always_inline void *writer_take(const struct writer *w, __u32 size)
{
	void *to = writer_at(w, w->pending->next);

	w->pending->next += size;
	return to;
}

/* Free bytes after those that have been taken. */
static __always_inline __u32 writer_room(const struct writer *w)
{
	return w->pending->room - (w->pending->next - w->pending->start);
}

/* Starts a record with a fixed part of @size, if the ring has @needed bytes free. */
static __always_inline void *writer_begin(struct writer *w, struct cpu_state *cpu,
					  enum ring_kind kind, __u32 size, __u32 needed)
{
	struct ring_state *ring = &cpu->rings[kind];
	__u32 shift = settings.part_shift[kind];
	__u64 used;

	if (READ_ONCE(ring->pending.busy))
		return NULL;
	WRITE_ONCE(ring->pending.busy, true);
	barrier();
	ring->pending.part = (ring->head & (settings.ring_size[kind] - 1)) >> shift;

	/*
	 * The stores that follow depend on this load. It pairs with the release in bpf_release().
	 */
	used = ring->head - READ_ONCE(ring->tail);
	if (!writer_find(w, cpu, kind) || used > w->size - needed) {
		WRITE_ONCE(ring->pending.busy, false);
		return NULL;
	}
	w->pending->room = w->size - used;
	w->pending->start = settings.ring_offset[kind] + (ring->head & ((1U << shift) - 1));
	w->pending->next = w->pending->start;
	return writer_take(w, size);
}

static __always_inline void writer_commit(const struct writer *w, struct tracecap_header *header)
{
	__u64 nothing = 0;

	header->size = w->pending->next - w->pending->start;
	/* Pairs with the acquire in bpf_drain(). */
	store_release(&w->ring->head, w->ring->head + (w->pending->next - w->pending->start));

	/* In an NMI the wakeup map may be locked. Then the next record tries again. */
	if (writer_room(w) < w->size - w->size / 4 && !READ_ONCE(w->ring->wakeup_sent) &&
	    !bpf_ringbuf_output(&wakeup, &nothing, sizeof(nothing), BPF_RB_FORCE_WAKEUP))
		WRITE_ONCE(w->ring->wakeup_sent, true);
	barrier();
	WRITE_ONCE(w->pending->busy, false);
}

#endif
