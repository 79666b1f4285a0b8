// SPDX-License-Identifier: GPL-2.0-only
/* Registers, user memory and kernel stacks on x86-64, where a sample may be an NMI. */
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/desc.h>
#include <asm/sigcontext.h>
#include <asm/ucontext.h>
#include <asm/unwind.h>

#include "arch.h"

#define SLOT(name) (offsetof(struct pt_regs, name) / sizeof(long))

enum {
	DWARF_BP = 6,
	DWARF_SP = 7
};

static const u8 slots[] = {
	SLOT(ax),  SLOT(dx),  SLOT(cx),	 SLOT(bx),  SLOT(si),  SLOT(di),
	SLOT(bp),  SLOT(sp),  SLOT(r8),	 SLOT(r9),  SLOT(r10), SLOT(r11),
	SLOT(r12), SLOT(r13), SLOT(r14), SLOT(r15), SLOT(ip),
};

const unsigned int arch_nr_regs = ARRAY_SIZE(slots);
const size_t arch_ucontext_sp = offsetof(struct ucontext, uc_mcontext.sp);

static const struct user_abi abi_64 = { .word_size = 8, .red_zone = 128, .has_frame_record = true };
static const struct user_abi abi_32 = { .word_size = 4, .has_frame_record = true };

static const unsigned long *slot_of(const struct pt_regs *regs, int number)
{
	return (const unsigned long *)regs + slots[number];
}

void arch_store_regs(u64 *values, const struct pt_regs *regs)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(slots); i++)
		values[i] = *slot_of(regs, i);
}

static bool on_task_stack(unsigned long address)
{
	return address - (unsigned long)task_stack_page(current) < THREAD_SIZE;
}

/* In the first and last instructions of an entry, the stack is the user's or the trampoline's. */
static bool entry_frame_is_valid(const struct pt_regs *regs)
{
	if (on_task_stack(regs->sp))
		return regs->sp <= (unsigned long)&task_pt_regs(current)->ip;
	/* The NMI itself counts as one hard interrupt. */
	return regs->flags & X86_EFLAGS_IF || in_serving_softirq() ||
	       hardirq_count() > HARDIRQ_OFFSET;
}

static unsigned long compat_interrupted_sp(unsigned long sp, unsigned long top)
{
	unsigned long at;
	u32 words[4];

	for (at = round_down(top, 4) - sizeof(words); at >= sp && top - at <= MAX_SIGNAL_FRAME_32;
	     at -= 4) {
		if (!arch_read_user(words, at, sizeof(words)))
			at = ((at + sizeof(words) - 1) & PAGE_MASK) - sizeof(words) + 4;
		else if (policy_i386_signal_sp(words))
			return policy_i386_signal_sp(words);
	}
	return 0;
}

bool arch_user_state(u64 *values, struct user_state *state, struct pt_regs *regs)
{
	struct pt_regs *user = regs && user_mode(regs) ? regs : task_pt_regs(current);
	bool maybe_in_entry = in_nmi() && regs && !user_mode(regs);
	int i;

	if ((maybe_in_entry && !entry_frame_is_valid(regs)) || !user_mode(user))
		return false;
	arch_store_regs(values, user);
	/* A register that is not pushed yet, or is popped already, still has the user's value. */
	if (maybe_in_entry && on_task_stack(regs->sp))
		for (i = 0; i < ARRAY_SIZE(slots); i++)
			if ((unsigned long)slot_of(user, i) < regs->sp)
				values[i] = *slot_of(regs, i);

	state->compat = !user_64bit_mode(user);
	state->interrupted_sp = state->compat ? compat_interrupted_sp : NULL;
	state->abi = state->compat ? &abi_32 : &abi_64;
	state->sp = state->compat ? (u32)values[DWARF_SP] : values[DWARF_SP];
	state->fp = state->compat ? (u32)values[DWARF_BP] : values[DWARF_BP];
	return true;
}

/* A C library's thread block starts with its own address. Go's, which is on the heap, does not. */
unsigned long arch_thread_pointer(void)
{
	unsigned long base = current->thread.fsbase, self = 0;
	size_t size = sizeof(self);

	if (!user_64bit_mode(task_pt_regs(current))) {
		base = get_desc_base(&current->thread.tls_array[0]);
		size = sizeof(u32);
	}
	return base && arch_read_user(&self, base, size) && self == base ? base : 0;
}

bool arch_read_user(void *to, unsigned long from, size_t size)
{
	return !copy_from_user_nmi(to, (const void __user *)from, size);
}

bool arch_regs_complete(const struct pt_regs *regs)
{
	return regs->flags & X86_EFLAGS_FIXED;
}

/* ORC reports an error for each frame without an entry, such as a BPF program's, and goes on. */
static bool unwind_failed(struct unwind_state *state)
{
#ifdef CONFIG_UNWINDER_ORC
	if (state->sp == (unsigned long)task_pt_regs(current))
		return false;
#endif
	return unwind_done(state) && unwind_error(state);
}

unsigned int arch_kernel_chain(u64 *chain, unsigned int most, struct pt_regs *regs, u32 *flags)
{
	struct unwind_state state;
	unsigned int count = 0;

	chain[count++] = regs->ip;
	for (unwind_start(&state, current, regs, NULL); !unwind_done(&state) && count < most;
	     unwind_next_frame(&state)) {
		struct pt_regs *entry = unwind_get_entry_regs(&state, NULL);
		unsigned long address;

		if (entry && user_mode(entry))
			break;
		address = unwind_get_return_address(&state);
		if (!address) {
			*flags |= TRACECAP_STACK_KERNEL_ERROR;
			break;
		}
		chain[count++] = address;
	}
	if (unwind_failed(&state))
		*flags |= TRACECAP_STACK_KERNEL_ERROR;
	return count;
}

/*
 * get_stack_info() is not exported, but the unwinder shows the bounds of each stack that it visits,
 * and the way to the next one. They stay in its state when it gives up, which is when they matter.
 */
void arch_kernel_stacks(struct kernel_stacks *stacks, struct pt_regs *regs)
{
	unsigned long base = (unsigned long)task_stack_page(current), sp = regs->sp;
	int steps = TRACECAP_MAX_KERNEL_CHAIN;
	struct unwind_state state;
	struct stack_info *info = &state.stack_info;
	unsigned long last = 0;

	for (unwind_start(&state, current, regs, NULL); !on_task_stack(sp) && steps--;
	     unwind_next_frame(&state)) {
		unsigned long begin = (unsigned long)info->begin, end = (unsigned long)info->end;

		if (begin != last) {
			/* If the first step has left a stack, it was taken in the top page. */
			if (!last && (sp < begin || sp >= end) && sp >= TASK_SIZE_MAX)
				kernel_stacks_add(stacks, sp, PAGE_ALIGN(sp));
			if (begin == base)
				break;
			kernel_stacks_add(stacks, sp < begin || sp >= end ? begin : sp, end);
			sp = (unsigned long)info->next_sp;
			last = begin;
		}
		if (unwind_done(&state))
			break;
	}
	kernel_stacks_add(stacks, on_task_stack(sp) ? sp : base, base + THREAD_SIZE);
}

unsigned long arch_link_register(const struct pt_regs *regs)
{
	return 0;
}
