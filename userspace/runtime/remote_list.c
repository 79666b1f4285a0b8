// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/remote_list.h"

#include "../kmod/list_walk.h"

struct remote_cursor {
	struct list_cursor cursor;
	struct runtime_process *process;
};

static __always_inline bool list_read_memory(struct list_cursor *cursor, void *to, __u64 size,
					     __u64 address)
{
	return runtime_read(container_of(cursor, struct remote_cursor, cursor)->process, address,
			    to, size);
}

bool list_copy_of_stack(const struct raw_stack *stack, struct list_copy *copy)
{
	for (u32 i = 0; i < stack->nr_segments; i++) {
		struct cursor cur = cursor_over(stack->segments[i].data, stack->segments[i].size);

		if (stack->segments[i].kind != SEGMENT_LIST ||
		    !cursor_read(&cur, &copy->header, sizeof(copy->header)))
			continue;
		copy->count = cursor_left(&cur) / sizeof(*copy->nodes);
		copy->nodes = cursor_take_array(&cur, copy->count, sizeof(*copy->nodes));
		return true;
	}
	return false;
}

struct list_copy remote_list_copy(struct runtime_process *process,
				  const struct tracecap_list_walk *walk,
				  const struct tracecap_list_head *head, u64 base,
				  struct tracecap_list_node *nodes)
{
	struct remote_cursor remote = { .process = process };
	struct list_copy copy = { .header.head = list_begin(&remote.cursor, head, base),
				  .nodes = nodes };

	while (list_next(&remote.cursor, walk, copy.count, &nodes[copy.count]))
		copy.count++;
	copy.header.end = remote.cursor.end;
	return copy;
}

u64 remote_list_cookie(struct runtime_process *process, const struct tracecap_list_walk *walk,
		       u64 address, void *object)
{
	struct remote_cursor remote = { .process = process };

	list_read_object(&remote.cursor, walk, address);
	memcpy(object, &remote.cursor.buffer, walk->object_size);
	return remote.cursor.cookie;
}
