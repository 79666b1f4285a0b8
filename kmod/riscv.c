// SPDX-License-Identifier: GPL-2.0-only
/* Registers, user memory and kernel call chains on RISC-V 64. */
#include <linux/compat.h>
#include <linux/sched/task_stack.h>
#include <asm/sigcontext.h>
#include <asm/stacktrace.h>
#include <asm/ucontext.h>

#include "arch.h"
#include "user_memory.h"

#define DWARF_PC 32

const unsigned int arch_nr_regs = DWARF_PC + 1;
const size_t arch_ucontext_sp = offsetof(struct ucontext, uc_mcontext.sc_regs.sp);

static const struct user_abi abi = { .word_size = 8,
				     .has_frame_record = true,
				     .frame_record = -16 };

/* struct pt_regs has the program counter in the place of the zero register. */
void arch_store_regs(u64 *values, const struct pt_regs *regs)
{
	memcpy(values, regs, DWARF_PC * sizeof(*values));
	values[0] = 0;
	values[DWARF_PC] = regs->epc;
}

/* The entry code runs with interrupts off, so the saved registers are always whole. */
bool arch_user_state(u64 *values, struct user_state *state, struct pt_regs *regs)
{
	struct pt_regs *user = task_pt_regs(current);

	if (!user_mode(user))
		return false;
	arch_store_regs(values, user);
	*state = (struct user_state){
		.sp = user->sp, .fp = user->s0, .abi = &abi, .compat = is_compat_task()
	};
	return true;
}

unsigned long arch_thread_pointer(void)
{
	return task_pt_regs(current)->tp;
}

/* Many cores leave the access flag to the kernel, and nothing says which. */
bool arch_read_user(void *to, unsigned long from, size_t size)
{
	return read_through_linear_map(to, from, size) || read_with_faults_off(to, from, size);
}

/* The walk needs only the registers that a software event makes up too. */
bool arch_regs_complete(const struct pt_regs *regs)
{
	return IS_ENABLED(CONFIG_FRAME_POINTER);
}

static bool is_kernel_address(unsigned long address)
{
	return (long)address < 0;
}

/*
 * The entry code calls its handler with SP at the saved registers, and with the stack pointer that
 * it found in s0. So the handler's frame pointer is the address of those registers.
 */
static bool read_exception(struct pt_regs *saved, unsigned long fp, const struct stackframe *frame)
{
	return frame->fp == fp + ALIGN(sizeof(*saved), 16) &&
	       !copy_from_kernel_nofault(saved, (void *)fp, sizeof(*saved)) &&
	       saved->sp == frame->fp && is_kernel_address(saved->epc) && saved->status & SR_PP &&
	       !(saved->status & SR_SIE);
}

/* stack_trace_save() does not give the address that an interrupt hit, so this follows the records. */
unsigned int arch_kernel_chain(u64 *chain, unsigned int most, struct pt_regs *regs, u32 *flags)
{
	unsigned long fp = regs->s0, ra = regs->ra;
	unsigned int count = 0;
	struct stackframe frame;
	struct pt_regs saved;

	chain[count++] = regs->epc;
	while (count < most && is_kernel_address(fp) && IS_ALIGNED(fp, 16) &&
	       !copy_from_kernel_nofault(&frame, (struct stackframe *)fp - 1, sizeof(frame))) {
		/* A leaf saves only the frame pointer, and in the place of the return address. */
		if (ra && frame.ra > fp && frame.ra - fp < THREAD_SIZE)
			frame = (struct stackframe){ .fp = frame.ra, .ra = ra };
		if (!is_kernel_address(frame.ra))
			break;
		chain[count++] = frame.ra;
		if (fp == (unsigned long)task_pt_regs(current))
			break;
		ra = 0;
		if (count < most && read_exception(&saved, fp, &frame)) {
			chain[count++] = saved.epc;
			frame.fp = saved.s0;
			ra = saved.ra;
		}
		fp = frame.fp;
	}
	return count;
}

/* The decoder does not walk this machine's kernel stacks, so it has no use for their bytes. */
void arch_kernel_stacks(struct kernel_stacks *stacks, struct pt_regs *regs)
{
}

unsigned long arch_link_register(const struct pt_regs *regs)
{
	return 0;
}
