// SPDX-License-Identifier: GPL-2.0-only
/*
 * The evidence for one stack: chains, registers and memory, built in place in the ring.
 *
 * Nothing is judged here. A chain goes on for as long as it can be read, and the decoder decides
 * how much of it to believe.
 */
#include <linux/percpu.h>
#include <linux/stacktrace.h>
#include <linux/uprobes.h>

#include "compat.h"
#include "lists.h"
#include "snapshot.h"
#include "stack.h"

/* Frames of the interrupt, of perf and of this module, above the first one that is wanted. */
#define MAX_OWN_FRAMES 64

/* The kernel chain comes first, so it may use the room of what follows while it is built. */
static_assert(MAX_OWN_FRAMES < TRACECAP_MAX_USER_CHAIN);

static unsigned int kernel_chain_from_here(u64 *chain, unsigned int most, unsigned long first,
					   u32 *flags)
{
	unsigned long *entries = (unsigned long *)chain;
	unsigned int count = stack_trace_save(entries, most + MAX_OWN_FRAMES, 0);
	unsigned int own, i;

	for (own = 0; own < count && own <= MAX_OWN_FRAMES; own++) {
		if (entries[own] != first)
			continue;
		memmove(entries, entries + own, (count - own) * sizeof(*entries));
		/* A 32-bit kernel's entries are widened in place, from the last to the first. */
		for (i = count - own; i--;)
			chain[i] = entries[i];
		return count - own;
	}
	*flags |= TRACECAP_STACK_KERNEL_ERROR;
	chain[0] = first;
	return 1;
}

static void write_kernel_chain(struct ring_space *space, struct tracecap_stack *stack,
			       const struct stack_request *request)
{
	/* One more than is kept tells a chain that is cut from one that just fits. */
	unsigned int most = TRACECAP_MAX_KERNEL_CHAIN + 1, count = 0;
	struct pt_regs *regs = request->regs;

	if (regs && arch_regs_complete(regs))
		count = arch_kernel_chain(space->pos, most, regs, &stack->flags);
	if (!count)
		count = kernel_chain_from_here(space->pos, most,
					       regs ? instruction_pointer(regs) : request->caller,
					       &stack->flags);
	if (request->link) {
		u64 *chain = space->pos;

		memmove(chain + 2, chain + 1, (count++ - 1) * sizeof(*chain));
		chain[1] = request->link;
		stack->flags |= TRACECAP_STACK_LINK_REGISTER;
	}
	if (count >= most)
		stack->flags |= TRACECAP_STACK_KERNEL_LIMIT;
	stack->nr_kernel = min(count, most - 1);
	space_take(space, stack->nr_kernel * sizeof(u64));
}

/* Reads the caller's frame pointer and the return address. */
static bool read_frame_record(const struct user_abi *abi, unsigned long fp, u64 record[2])
{
	u32 narrow[2];

	if (!policy_may_be_frame(abi, fp))
		return false;
	if (abi->word_size == sizeof(u64))
		return arch_read_user(record, fp + abi->frame_record, 2 * sizeof(u64));
	if (!arch_read_user(narrow, fp + abi->frame_record, sizeof(narrow)))
		return false;
	record[0] = narrow[0];
	record[1] = narrow[1];
	return true;
}

static void write_user_chain(struct ring_space *space, struct tracecap_stack *stack,
			     const struct user_state *user)
{
	unsigned long fp = user->fp;
	u32 descents = 0;
	u64 record[2];

	while (read_frame_record(user->abi, fp, record)) {
		if (stack->nr_chain == TRACECAP_MAX_USER_CHAIN) {
			stack->flags |= TRACECAP_STACK_CHAIN_LIMIT;
			return;
		}
		*(u64 *)space_take(space, sizeof(u64)) = record[1];
		stack->nr_chain++;
		if (!policy_follow_chain(fp, record[0], &descents))
			return;
		fp = record[0];
	}
	if (!fp && user->abi->has_frame_record)
		stack->flags |= TRACECAP_STACK_CHAIN_ENDED;
}

/* During exec the registers are not those of the memory, and during exit the memory is freed. */
static bool has_user_half(void)
{
	return current->mm && !current->in_execve &&
	       !(current->flags & (PF_KTHREAD | PF_USER_WORKER | PF_EXITING));
}

static void leave_uprobe_slot(u64 *pc)
{
#ifdef CONFIG_UPROBES
	const struct uprobe_task *utask = READ_ONCE(current->utask);

	if (utask)
		*pc = policy_uprobe_pc(*pc, utask->xol_vaddr, utask->vaddr);
#endif
}

/* While this CPU copies a stack, current_context() of the copier; otherwise zero. */
static DEFINE_PER_CPU(u32, copier_context);

static u32 current_context(void)
{
	return (preempt_count() & (NMI_MASK | HARDIRQ_MASK | SOFTIRQ_OFFSET)) | 1;
}

/**
 * stack_write_caused_event() - tell whether a probe was hit by the copying of a stack
 * @by_trap: the probe is a trap, which in the kernel counts as an NMI
 *
 * Return: true if the hit is the module's own work, and not the task's.
 */
bool stack_write_caused_event(bool by_trap)
{
	u32 copier = this_cpu_read(copier_context);

	return copier && (copier == current_context() || (by_trap && in_nmi()));
}

/**
 * stack_write() - append a struct tracecap_stack of the current task, and its lists
 * @space: has at least STACK_MAX_CHAINS_SIZE bytes left
 * @request: what to take
 *
 * Context: Any, NMI included, with preemption off.
 * Return: the stack's flags.
 */
u32 stack_write(struct ring_space *space, const struct stack_request *request)
{
	struct tracecap_stack *out = space_take(space, sizeof(*out));
	struct pt_regs *regs = request->regs;
	bool in_kernel = !regs || !user_mode(regs);
	bool raw_kernel = request->raw_kernel && in_kernel && arch_regs_complete(regs);
	struct tracecap_stack stack = { .flags = request->flags };
	u32 interrupted = this_cpu_read(copier_context);
	struct snapshot snapshot;
	struct user_state user;

	this_cpu_write(copier_context, current_context());
	if (in_kernel)
		write_kernel_chain(space, &stack, request);

	if (request->user && has_user_half() && arch_user_state(space->pos, &user, regs)) {
		stack.nr_regs = arch_nr_regs;
		leave_uprobe_slot((u64 *)space->pos + arch_nr_regs - 1);
	} else {
		stack.flags |= TRACECAP_STACK_NO_USER;
	}
	space_take(space, stack.nr_regs * sizeof(u64));

	if (raw_kernel) {
		stack.nr_kernel_regs = arch_nr_regs;
		arch_store_regs(space_take(space, arch_nr_regs * sizeof(u64)), regs);
	}
	if (stack.nr_regs) {
		stack.flags |= user.compat ? TRACECAP_STACK_COMPAT : 0;
		write_user_chain(space, &stack, &user);
	}

	snapshot_begin(&snapshot, space, request->keep_free);
	if (stack.nr_regs && request->snapshot_limit)
		snapshot_user(&snapshot, &user, request->snapshot_limit);
	if (raw_kernel)
		snapshot_kernel(&snapshot, regs);
	snapshot_end(&snapshot, space, &stack);
	if (stack.nr_regs && policy_wants_list(stack.flags))
		stack.nr_segments += lists_write(request->lists, space, request->keep_free);

	*out = stack;
	this_cpu_write(copier_context, interrupted);
	return stack.flags;
}
