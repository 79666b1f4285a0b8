/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel side's walk of a linked list (kmod/list_walk.h), done from the recorder. */
#ifndef RUNTIME_REMOTE_LIST_H
#define RUNTIME_REMOTE_LIST_H

#include "runtime/reader.h"

/* A copy of a list, by the kernel side or by remote_list_copy(). */
struct list_copy {
	struct tracecap_list header;
	const struct tracecap_list_node *nodes;
	size_t count;
};

/* Finds the copy that the kernel side took with @stack. */
bool list_copy_of_stack(const struct raw_stack *stack, struct list_copy *copy);

/* Walks the list from @head at @base as it is now. @nodes has room for TRACECAP_MAX_LIST_NODES. */
struct list_copy remote_list_copy(struct runtime_process *process,
				  const struct tracecap_list_walk *walk,
				  const struct tracecap_list_head *head, u64 base,
				  struct tracecap_list_node *nodes);

/* The cookie that an object has now, or 0. Copies the walk's object_size bytes of it to @object. */
u64 remote_list_cookie(struct runtime_process *process, const struct tracecap_list_walk *walk,
		       u64 address, void *object);

#endif
