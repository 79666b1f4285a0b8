/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the file of each machine provides; a port is one such file. Every function concerns the
 * current task, and works in an NMI.
 */
#ifndef TRACECAP_ARCH_H
#define TRACECAP_ARCH_H

#include <linux/ptrace.h>

#include "policy.h"

/* The parts of the kernel's stacks that are in use, the innermost first. */
struct kernel_stacks {
	unsigned int count;
	struct {
		unsigned long start;
		unsigned long end;
	} at[MAX_KERNEL_STACKS];
};

/**
 * struct user_state - where a task left user mode
 * @sp: the stack pointer
 * @fp: the frame pointer
 * @abi: how its code uses the stack
 * @compat: it runs 32-bit code under a 64-bit kernel
 * @interrupted_sp: for 32-bit code, gives the stack pointer in the outermost signal frame between
 *	@sp and the top of the signal stack, or zero
 */
struct user_state {
	unsigned long sp;
	unsigned long fp;
	const struct user_abi *abi;
	bool compat;
	unsigned long (*interrupted_sp)(unsigned long sp, unsigned long top);
};

static inline void kernel_stacks_add(struct kernel_stacks *stacks, unsigned long start,
				     unsigned long end)
{
	if (stacks->count < MAX_KERNEL_STACKS && start < end) {
		stacks->at[stacks->count].start = round_down(start, 8);
		stacks->at[stacks->count++].end = round_up(end, 8);
	}
}

extern const unsigned int arch_nr_regs;

/* The offset of the stack pointer in a struct ucontext. */
extern const size_t arch_ucontext_sp;

/* Stores arch_nr_regs values, in the order that struct tracecap_stack describes. */
void arch_store_regs(u64 *values, const struct pt_regs *regs);

/*
 * Stores the user registers like arch_store_regs(), or returns false if they are not
 * available. @regs are those that a sample interrupted, or NULL.
 */
bool arch_user_state(u64 *values, struct user_state *state, struct pt_regs *regs);

/* The thread pointer, or zero if it cannot be that of a C library. */
unsigned long arch_thread_pointer(void);

/* Reads all of @size bytes of the task's own memory, or fails. It never waits for a page. */
bool arch_read_user(void *to, unsigned long from, size_t size);

/* Whether @regs are those of an exception, and not the few that a software event makes up. */
bool arch_regs_complete(const struct pt_regs *regs);

/*
 * Stores at most @most addresses of the kernel chain that starts at @regs, and sets any
 * TRACECAP_STACK_* in @flags. Returns the count, or zero if this kernel cannot start a walk there.
 */
unsigned int arch_kernel_chain(u64 *chain, unsigned int most, struct pt_regs *regs, u32 *flags);

/* The link register, on a machine whose kernel chains lack it, or else zero. */
unsigned long arch_link_register(const struct pt_regs *regs);

void arch_kernel_stacks(struct kernel_stacks *stacks, struct pt_regs *regs);

#endif
