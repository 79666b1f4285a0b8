/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRACECAP_STACK_H
#define TRACECAP_STACK_H

#include "policy.h"
#include "ring.h"

struct lists;
struct pt_regs;

/**
 * struct stack_request - what to take of the current task's stack
 * @regs: those of a sample or a probe's hit; NULL for a switch or a wake-up
 * @lists: tells which list to copy with the user half
 * @caller: without @regs, the tracepoint callback's return address, where the kernel chain starts
 * @link: a direct caller that the kernel chain lacks, or zero
 * @flags: TRACECAP_STACK_* that the stack has beside its own
 * @user: the user half may be read
 * @raw_kernel: take the kernel's registers and stack memory too
 * @snapshot_limit: bytes of user stack memory
 * @keep_free: bytes of the ring that stack memory must leave free
 */
struct stack_request {
	struct pt_regs *regs;
	const struct lists *lists;
	unsigned long caller;
	unsigned long link;
	u32 flags;
	bool user;
	bool raw_kernel;
	size_t snapshot_limit;
	size_t keep_free;
};

u32 stack_write(struct ring_space *space, const struct stack_request *request);
bool stack_write_caused_event(bool by_trap);

#endif
