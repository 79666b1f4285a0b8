// SPDX-License-Identifier: GPL-2.0-only
/* Registers, user memory and kernel stacks on arm64. User addresses keep their signatures. */
#include <linux/compat.h>
#include <linux/sched/task_stack.h>
#include <asm/mmu.h>
#include <asm/ucontext.h>

#include "arch.h"
#include "user_memory.h"

enum {
	DWARF_FP = 29,
	DWARF_SP = 31,
	DWARF_PC = 32
};

#define FRAME_RECORD_SIZE 16

/* From the SP in a struct compat_sigframe to the end of that. */
#define COMPAT_SIGNAL_SP_DEPTH 668
const unsigned int arch_nr_regs = DWARF_PC + 1;
const size_t arch_ucontext_sp = offsetof(struct ucontext, uc_mcontext.sp);

static const struct user_abi abi_64 = { .word_size = 8, .has_frame_record = true };

/* Arm and Thumb code, and GCC and Clang, each lay out a 32-bit frame in their own way. */
static const struct user_abi abi_32 = { .word_size = 4 };

void arch_store_regs(u64 *values, const struct pt_regs *regs)
{
	memcpy(values, regs->regs, sizeof(regs->regs));
	values[DWARF_SP] = compat_user_mode(regs) ? regs->compat_sp : regs->sp;
	values[DWARF_PC] = regs->pc;
}

/* A pseudo-NMI may come when the page tables are the next task's and current is not yet. */
static bool own_tables_loaded(void)
{
	u64 table = read_sysreg(ttbr0_el1) & ~(TTBR_ASID_MASK | TTBR_CNP_BIT);

	return system_uses_ttbr0_pan() || table == phys_to_ttbr(virt_to_phys(current->mm->pgd));
}

static unsigned long compat_interrupted_sp(unsigned long sp, unsigned long top)
{
	unsigned long at = round_down(top, 8) - COMPAT_SIGNAL_SP_DEPTH;
	u32 words[4];

	return at >= sp && arch_read_user(words, at, sizeof(words)) ? policy_arm_signal_sp(words) :
								      0;
}

/* The entry code runs with all interrupts masked, so the saved registers are always whole. */
bool arch_user_state(u64 *values, struct user_state *state, struct pt_regs *regs)
{
	struct pt_regs *user = task_pt_regs(current);

	if (!user_mode(user) || !own_tables_loaded())
		return false;
	arch_store_regs(values, user);
	state->compat = compat_user_mode(user);
	state->interrupted_sp = state->compat ? compat_interrupted_sp : NULL;
	state->sp = state->compat ? (u32)values[DWARF_SP] : untagged_addr(values[DWARF_SP]);
	state->fp = values[DWARF_FP];
	state->abi = state->compat ? &abi_32 : &abi_64;
	return true;
}

unsigned long arch_thread_pointer(void)
{
	return is_compat_task() ? current->thread.uw.tp_value :
				  untagged_addr(read_sysreg(tpidr_el0));
}

bool arch_read_user(void *to, unsigned long from, size_t size)
{
	from = untagged_addr(from);
	if (!cpu_has_hw_af() && read_through_linear_map(to, from, size))
		return true;
	return read_with_faults_off(to, from, size);
}

/* An exception saves the registers right below the stack pointer that it found. */
bool arch_regs_complete(const struct pt_regs *regs)
{
	return regs->sp == (unsigned long)(regs + 1);
}

/* No exported unwinder starts from registers, so the caller unwinds from its own frame past them. */
unsigned int arch_kernel_chain(u64 *chain, unsigned int most, struct pt_regs *regs, u32 *flags)
{
	return 0;
}

/* Nothing exported gives the bounds of the interrupt stack: its frame records show them. */
void arch_kernel_stacks(struct kernel_stacks *stacks, struct pt_regs *regs)
{
	unsigned long base = (unsigned long)task_stack_page(current);
	unsigned long sp = regs->sp, fp = regs->regs[DWARF_FP], end = sp;

	if (sp - base >= THREAD_SIZE) {
		while (fp >= end && fp - sp < THREAD_SIZE && fp - base >= THREAD_SIZE) {
			end = fp + FRAME_RECORD_SIZE;
			if (copy_from_kernel_nofault(&fp, (void *)fp, sizeof(fp)))
				break;
		}
		kernel_stacks_add(stacks, sp, end);
		sp = fp - base < THREAD_SIZE ? fp : base;
	}
	kernel_stacks_add(stacks, sp, base + THREAD_SIZE);
}

unsigned long arch_link_register(const struct pt_regs *regs)
{
	return regs->regs[30];
}
