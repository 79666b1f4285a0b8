/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The second walk over a raw kernel stack, by ORC rows or frame pointers, across interrupt and
 * exception stacks. Unlike the kernel's own unwinder it checks every call site, which is the only
 * way to notice a wrong row: that misleads both walks alike.
 */
#ifndef VALIDATE_KERNEL_WALK_H
#define VALIDATE_KERNEL_WALK_H

#include "image/kernel/kernel_code.h"
#include "unwind/unwind.h"

#define MAX_KERNEL_FRAMES TRACECAP_MAX_KERNEL_CHAIN

/**
 * struct kernel_walk - a second walk; it is large, so reuse it
 * @walk: its frames; none if the sample has no raw kernel stack. It ends in END_NO_EVIDENCE where
 *	the trace lacks the code or the bytes to go on.
 * @agreed: how many frames, from the leaf on, the kernel's chain has too
 * @mismatch: the kernel's chain differs after those, and no missing data explains that
 * @frame_pointers: the kernel is built without ORC
 * @infos: the pc_info of each frame; these are in no cache
 * @rules: the rules that @infos point to
 */
struct kernel_walk {
	struct unwind_result walk;
	size_t agreed;
	bool mismatch;
	bool frame_pointers;
	struct pc_info infos[MAX_KERNEL_FRAMES + 1];
	union orc_rule rules[MAX_KERNEL_FRAMES + 1];
};

/* Of @input only the machine, the stack and the time are used. Returns 0 or -ENOMEM. */
int walk_kernel(const struct unwind_input *input, const struct kernel_code *code,
		struct layout *symbols, struct kernel_walk *second_walk);

/* False in code whose way to its return says nothing of its caller, such as a retpoline. */
bool kernel_frame_returns_plainly(const struct arch *arch, const struct unwind_frame *frame);

#endif
