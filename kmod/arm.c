// SPDX-License-Identifier: GPL-2.0-only
/* Registers and user memory on 32-bit ARM. */
#include <linux/sched/task_stack.h>
#include <asm/ucontext.h>

#include "arch.h"
#include "user_memory.h"

#define NR_REGS 16

/* struct sigframe, which is private to arch/arm/kernel/signal.h, ends with four words of code. */
#define SIGFRAME_SIZE (sizeof(struct ucontext) + 4 * sizeof(long))

const unsigned int arch_nr_regs = NR_REGS;
const size_t arch_ucontext_sp = offsetof(struct ucontext, uc_mcontext.arm_sp);

/* Arm and Thumb code, and GCC and Clang, each lay out a frame in their own way. */
static const struct user_abi abi = { .word_size = 4 };

void arch_store_regs(u64 *values, const struct pt_regs *regs)
{
	int i;

	for (i = 0; i < NR_REGS; i++)
		values[i] = regs->uregs[i];
}

static unsigned long interrupted_sp(unsigned long sp, unsigned long top)
{
	unsigned long at = round_down(top, 8) - SIGFRAME_SIZE + arch_ucontext_sp;
	u32 words[4];

	return at >= sp && arch_read_user(words, at, sizeof(words)) ? policy_arm_signal_sp(words) :
								      0;
}

/* The entry code runs with interrupts off, so the saved registers are always whole. */
bool arch_user_state(u64 *values, struct user_state *state, struct pt_regs *regs)
{
	struct pt_regs *user = task_pt_regs(current);

	if (!user_mode(user))
		return false;
	arch_store_regs(values, user);
	*state = (struct user_state){ .sp = user->ARM_sp,
				      .abi = &abi,
				      .interrupted_sp = interrupted_sp };
	return true;
}

unsigned long arch_thread_pointer(void)
{
	return current_thread_info()->tp_value[0];
}

/* A page that is marked old cannot be read: without LPAE, nothing may walk the page tables here. */
bool arch_read_user(void *to, unsigned long from, size_t size)
{
	return read_with_faults_off(to, from, size);
}

/* The decoder does not walk this machine's kernel stacks, so it has no use for their bytes. */
bool arch_regs_complete(const struct pt_regs *regs)
{
	return false;
}

unsigned int arch_kernel_chain(u64 *chain, unsigned int most, struct pt_regs *regs, u32 *flags)
{
	return 0;
}

void arch_kernel_stacks(struct kernel_stacks *stacks, struct pt_regs *regs)
{
}
