/* SPDX-License-Identifier: GPL-2.0-only */
/* Copying a linked list of the running thread. kmod/list_walk.h has the walk itself. */
#ifndef BPF_LIST_H
#define BPF_LIST_H

#include "ring.h"
#include "target.h"

#include "../kmod/list_walk.h"

static __always_inline bool list_read_memory(struct list_cursor *cursor, void *to, __u64 size,
					     __u64 address)
{
	return read_user(to, size, address);
}

/* Where the id of a process's walk is kept, or NULL. */
static __always_inline __u8 *list_id_of(__u32 pid)
{
	__u32 index = pid / LIST_IDS_PER_ELEMENT;
	__u8 *ids = bpf_map_lookup_elem(&list_ids, &index);

	return ids ? ids + pid % LIST_IDS_PER_ELEMENT : NULL;
}

static __always_inline void inherit_list(__u32 parent, __u32 child)
{
	const __u8 *from = list_id_of(parent);
	__u8 *to = list_id_of(child);

	if (to)
		*to = from ? *from : 0;
}

/* The place of the next @size bytes, or NULL if they would cut into the reserve. */
static __always_inline void *next_place(const struct writer *w, __u32 size)
{
	if (writer_room(w) < policy_ring_reserve(w->size) + size)
		return NULL;
	return writer_at(w, w->pending->next);
}

LOOP_STEP copy_node(__u32 kind, __u32 index)
{
	struct tracecap_list_node *node;
	struct writer w;

	if (!find_writer(&w, kind))
		return 1;
	node = next_place(&w, sizeof(*node));
	if (!list_next(&w.pending->list, &list_walks[(__u8)w.pending->list_id], index, node))
		return 1;
	w.pending->next += sizeof(*node);
	return 0;
}
DEFINE_LOOP(copy_node)

/* Appends the segment of the running thread's list, if its process has one. */
__noinline int put_list(__u32 kind)
{
	struct task_struct *task = current_task();
	const __u8 *found = list_id_of(IDS_PID(task_ids(task)));
	__u8 id = found ? READ_ONCE(*found) : 0;
	__u64 base = id ? thread_pointer(task, false) : 0, head = 0;
	struct tracecap_segment *segment;
	struct pending_record *pending;
	struct tracecap_list *list;
	struct writer w;
	__u32 start;

	if (!base || !find_writer(&w, kind))
		return 0;
	segment = next_place(&w, sizeof(*segment) + sizeof(*list));
	if (!segment)
		return 0;
	list = (struct tracecap_list *)(segment + 1);
	pending = w.pending;
	pending->list_id = id;
	start = pending->next + sizeof(*segment);
	pending->next = start + sizeof(*list);

	for (int i = 0; i < TRACECAP_LIST_HEADS && !head; i++)
		head = list_begin(&pending->list, &list_walks[id].heads[i], base);
	copy_node_loop(kind, TRACECAP_MAX_LIST_NODES + 1);
	*list = (struct tracecap_list){ base, head, id, pending->list.end };
	*segment = (struct tracecap_segment){ 0, pending->next - start, TRACECAP_SEGMENT_LIST };
	pending->stack.nr_segments++;
	return 0;
}

#endif
