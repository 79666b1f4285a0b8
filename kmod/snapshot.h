/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRACECAP_SNAPSHOT_H
#define TRACECAP_SNAPSHOT_H

#include "arch.h"
#include "ring.h"

/**
 * struct snapshot - the segments of a stack while they are copied
 * @space: the part of the ring that they may use
 * @count: segments so far
 * @flags: TRACECAP_STACK_* that apply
 * @missing_pages: how many were not resident
 */
struct snapshot {
	struct ring_space space;
	unsigned int count;
	u32 flags;
	u32 missing_pages;
};

void snapshot_begin(struct snapshot *snapshot, const struct ring_space *space, size_t keep_free);
void snapshot_user(struct snapshot *snapshot, const struct user_state *user, size_t limit);
void snapshot_kernel(struct snapshot *snapshot, struct pt_regs *regs);
void snapshot_end(const struct snapshot *snapshot, struct ring_space *space,
		  struct tracecap_stack *stack);

#endif
