/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A 32-bit task under a 64-bit kernel. Its sample has the registers of the kernel's machine. With
 * them renumbered, it is unwound as if it had been taken on a 32-bit machine.
 */
#ifndef UNWIND_COMPAT_TASK_H
#define UNWIND_COMPAT_TASK_H

#include "unwind/unwind.h"

struct compat_task {
	struct unwind_input input;
	struct raw_stack stack;
	u64 regs[MAX_REGS];
};

/* Fills in @task if @input is from such a task. @pc_cache is that of the 32-bit machine. */
bool compat_task_find(struct compat_task *task, const struct unwind_input *input,
		      struct pc_cache *pc_cache);

#endif
