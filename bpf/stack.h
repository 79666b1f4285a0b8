/* SPDX-License-Identifier: GPL-2.0-only */
/* Copying the running task's stack: both chains, the registers and the snapshot. */
#ifndef BPF_STACK_H
#define BPF_STACK_H

#include "list.h"
#include "ring.h"

static __always_inline struct user_abi pending_abi(const struct pending_record *pending)
{
	return user_abi(pending->stack.flags & TRACECAP_STACK_COMPAT);
}

static __always_inline int put_frame(const struct writer *w, __u32 index)
{
	struct pending_record *pending = w->pending;
	const struct user_abi abi = pending_abi(pending);
	const __u32 *narrow = (const __u32 *)pending->read;
	__u64 frame = pending->frame, *to;

	if (!frame && abi.has_frame_record)
		pending->stack.flags |= TRACECAP_STACK_CHAIN_ENDED;
	if (!policy_may_be_frame(&abi, frame) ||
	    !read_user(pending->read, 2 * abi.word_size, frame + abi.frame_record))
		return 1;
	if (index == TRACECAP_MAX_USER_CHAIN) {
		pending->stack.flags |= TRACECAP_STACK_CHAIN_LIMIT;
		return 1;
	}
	to = writer_take(w, sizeof(*to));
	if (!to)
		return 1;
	*to = abi.word_size == sizeof(*narrow) ? narrow[1] : pending->read[1];
	pending->frame = abi.word_size == sizeof(*narrow) ? narrow[0] : pending->read[0];
	pending->stack.nr_chain++;
	return !policy_follow_chain(frame, pending->frame, &pending->descents);
}

LOOP_STEP step_chain(__u32 kind, __u32 index)
{
	struct writer w;

	return !find_writer(&w, kind) || put_frame(&w, index);
}
DEFINE_LOOP(step_chain)

/* Copies up to the next page boundary. A page that is not resident ends the open segment. */
static __always_inline int put_page(const struct writer *w, __u32 index)
{
	struct pending_record *pending = w->pending;
	__u64 address = pending->copy.start, size = COPY_SIZE - address % COPY_SIZE;
	__u32 header = pending->segment ? 0 : sizeof(struct tracecap_segment);
	struct tracecap_segment *segment = writer_at(w, pending->segment ?: pending->next);
	void *to = writer_at(w, pending->next + header);

	if (address >= pending->copy.end || !segment || !to)
		return 1;
	if (header && pending->stack.nr_segments == MAX_USER_SEGMENTS) {
		pending->stack.flags |= TRACECAP_STACK_SNAPSHOT_LIMIT;
		return 1;
	}
	if (size > pending->copy.end - address)
		size = pending->copy.end - address;
	pending->copy.start += size;
	barrier_var(size);
	if (size > COPY_SIZE || !read_user(to, size, address)) {
		pending->segment = 0;
		return !policy_skip_hole(&pending->copy, !index, &pending->missing,
					 &pending->stack.flags);
	}
	if (header) {
		*segment = (struct tracecap_segment){ .address = address };
		pending->segment = pending->next;
		pending->stack.nr_segments++;
	}
	segment->size += size;
	pending->next += header + size;
	return 0;
}

LOOP_STEP copy_page(__u32 kind, __u32 index)
{
	struct writer w;

	return !find_writer(&w, kind) || put_page(&w, index);
}
DEFINE_LOOP(copy_page)

/*
 * Tries the address in @frame for the ucontext that names the alternate stack, whose bounds are in
 * @copy, and moves on to a lower one. Once it is found, @read[0] is the SP that it interrupted.
 */
LOOP_STEP find_signal_frame(__u32 kind, __u32 index)
{
	struct pending_record *pending = find_pending(kind);
	__u64 context, *read;

	if (!pending)
		return 1;
	context = pending->frame;
	read = pending->read;
	if (context < pending->ranges[0].start || pending->copy.end - context > MAX_SIGNAL_FRAME)
		return 1;
	if (!read_user(read, 3 * sizeof(*read), context + UCONTEXT_STACK))
		context &= -COPY_SIZE;
	else if (read[0] == pending->copy.start &&
		 read[2] == pending->copy.end - pending->copy.start &&
		 read_user(read, sizeof(*read), context + UCONTEXT_SP))
		return 1;
	read[0] = 0;
	pending->frame = context - 16;
	return 0;
}
DEFINE_LOOP(find_signal_frame)

/* The top of the running thread's own stack if @sp is in it, or else zero. */
__noinline __u64 stack_top(__u64 sp, __u32 compat)
{
	struct task_struct *task = current_task();
	struct mm_struct *mm = TASK_READ(task, mm);
	const struct stack_bounds bounds = {
		.main_top = TASK_READ(mm, start_stack),
		.main_size = TASK_READ(mm, stack_vm) << settings.page_shift,
		.env_end = TASK_READ(mm, env_end),
		.main_thread = TASK_READ(task, pid) == TASK_READ(task, tgid),
	};

	return policy_main_stack_top(&bounds, sp) ?:
		       policy_thread_stack_top(&bounds, sp, thread_pointer(task, compat),
					       settings.stack_limit);
}

/* Plans a copy from @sp to @top of at most @limit bytes, and returns its size. */
static __always_inline __u64 plan_range(struct pending_record *pending, struct stack_range *range,
					__u64 sp, __u64 top, __u64 limit)
{
	const struct user_abi abi = pending_abi(pending);

	pending->stack.flags |= policy_stack_range(range, &abi, sp, top, limit);
	return range->end - range->start;
}

/* Sets the pending record's ranges, and returns the bytes in them. */
__noinline __u64 plan_snapshot(__u32 kind)
{
	struct task_struct *task = current_task();
	__u64 alternate = TASK_READ(task, sas_ss_sp), alternate_size = TASK_READ(task, sas_ss_size);
	struct pending_record *pending = find_pending(kind);
	__u64 sp, size;
	bool compat;

	if (!pending)
		return 0;
	compat = pending->stack.flags & TRACECAP_STACK_COMPAT;
	sp = compat ? (__u32)pending->regs[RAW_COMPAT_SP] : pending->regs[RAW_SP];
	__builtin_memset(pending->ranges, 0, sizeof(pending->ranges));
	if (sp - alternate - 1 >= alternate_size)
		return plan_range(pending, &pending->ranges[0], sp, stack_top(sp, compat),
				  settings.stack_limit);

	pending->copy =
		(struct stack_range){ .start = alternate, .end = alternate + alternate_size };
	size = plan_range(pending, &pending->ranges[0], sp, pending->copy.end,
			  settings.stack_limit);
	if (size == settings.stack_limit)
		return size;
	pending->frame = (pending->copy.end - UCONTEXT_SP - 8) & ~15ULL;
	pending->read[0] = 0;
	if (compat)
		pending->read[0] = compat_interrupted_sp(kind, sp, pending->copy.end);
	else
		find_signal_frame_loop(kind, MAX_SIGNAL_FRAME / 16);
	sp = pending->read[0];
	if (!sp || sp - alternate < alternate_size)
		return size;
	return size + plan_range(pending, &pending->ranges[1], sp, stack_top(sp, compat),
				 settings.stack_limit - size);
}

static __always_inline void leave_uprobe_slot(__u64 *pc)
{
	struct task_struct *task = current_task();
	struct uprobe_task *utask;

	if (!bpf_core_field_exists(task->utask))
		return;
	utask = TASK_READ(task, utask);
	if (utask)
		*pc = policy_uprobe_pc(*pc, TASK_READ(utask, xol_vaddr), TASK_READ(utask, vaddr));
}

/* Appends the pending record's registers, and the chain and the snapshot that start from them. */
__noinline int put_user_stack(__u32 kind)
{
	struct cpu_state *cpu = this_cpu();
	struct pending_record *pending;
	struct writer w;
	__u64 *regs, size;
	bool compat;

	if (!cpu || !find_writer(&w, kind))
		return 0;
	pending = w.pending;
	regs = writer_take(&w, NR_REGS * sizeof(*regs));
	if (!regs)
		return 0;
	number_registers(regs, pending->regs);
	leave_uprobe_slot(&regs[NR_REGS - 1]);
	pending->stack.nr_regs = NR_REGS;
	compat = in_compat_mode(pending->regs);
	if (compat)
		pending->stack.flags |= TRACECAP_STACK_COMPAT;

	pending->frame = compat ? (__u32)pending->regs[RAW_FP] : pending->regs[RAW_FP];
	pending->descents = 0;
	pending->missing = 0;
	cpu->met_old_page = false;
	step_chain_loop(kind, TRACECAP_MAX_USER_CHAIN + 1);
	if (!settings.stack_limit)
		return 0;

	size = plan_snapshot(kind) + TRACECAP_MAX_SEGMENTS * sizeof(struct tracecap_segment);
	if (size + policy_ring_reserve(w.size) > writer_room(&w)) {
		pending->stack.flags &= ~(TRACECAP_STACK_SNAPSHOT_LIMIT | TRACECAP_STACK_NO_TOP);
		pending->stack.flags |= TRACECAP_STACK_SNAPSHOT_CUT;
		return 0;
	}
#pragma unroll
	for (int i = 0; i < 2; i++) {
		pending->copy = pending->ranges[i];
		pending->segment = 0;
		copy_page_loop(kind, settings.stack_limit / COPY_SIZE + 2);
	}
	return 0;
}

/*
 * Replaces the pending record's registers with those that the running task left user mode with. With
 * @interrupted they are now those of a sample in the kernel. Returns false if there are none, or if
 * they may not go with the task's memory.
 */
__noinline int load_user_registers(__u32 kind, __u32 interrupted)
{
	struct task_struct *task = current_task();
	struct pending_record *pending = find_pending(kind);
	__u64 saved;

	if (!pending || !TASK_READ(task, mm) || BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) ||
	    TASK_READ(task, flags) & (PF_KTHREAD | PF_EXITING | PF_IO_WORKER | PF_USER_WORKER))
		return false;
	/* By way of memory, where the verifier lets a pointer become a number. */
	WRITE_ONCE(pending->frame, saved_registers(task));
	saved = READ_ONCE(pending->frame);
	if (interrupted && in_entry_code(pending->regs, saved))
		return false;
	return !bpf_probe_read_kernel(pending->regs, RAW_REGS * sizeof(__u64), (void *)saved) &&
	       in_user_mode(pending->regs);
}

static __always_inline void put_kernel_chain(void *ctx, const struct writer *w, bool sample)
{
	struct tracecap_stack *stack = &w->pending->stack;
	__u64 *chain = writer_at(w, w->pending->next);
	const bool link = sample && probe.stack_flags & TRACECAP_STACK_LINK_REGISTER;
	long size;

	if (!chain)
		return;
	size = bpf_get_stack(ctx, chain + link, (settings.kernel_depth - link) * sizeof(*chain), 0);
	if (link && size > 0) {
		chain[0] = chain[1];
		chain[1] = w->pending->regs[RAW_LR];
		size += sizeof(*chain);
	} else if (size <= 0) {
		stack->flags |= TRACECAP_STACK_KERNEL_ERROR;
		*chain = w->pending->regs[RAW_PC];
		size = sample ? sizeof(*chain) : 0;
	}
	stack->nr_kernel = (__u64)size / sizeof(*chain);
	if (stack->nr_kernel == settings.kernel_depth)
		stack->flags |= TRACECAP_STACK_KERNEL_LIMIT;
	w->pending->next += size;
}

/* The verifier lets a program read its context only at constant offsets. */
static __always_inline void copy_registers(__u64 *to, const __u64 *context)
{
#pragma unroll
	for (int i = 0; i < RAW_REGS; i++)
		to[i] = READ_ONCE(context[i]);
}

enum stack_start {
	START_AT_REGISTERS, /* those that were interrupted, which the pending record has */
	START_HERE, /* in a tracepoint */
	START_IN_USER_MODE,
};

/*
 * Appends a struct tracecap_stack, and returns its flags, which start as @flags. Without @user no
 * user memory is read.
 */
static __always_inline __u32 put_stack(void *ctx, const struct writer *w, enum ring_kind kind,
				       enum stack_start start, __u32 flags, bool user)
{
	struct tracecap_stack *header = writer_take(w, sizeof(*header));
	struct pending_record *pending = w->pending;
	bool sample = start == START_AT_REGISTERS;

	if (!header)
		return 0;
	/* Or the compiler may spill the offset, whose bounds older verifiers then forget. */
	barrier_var(header);
	pending->stack = (struct tracecap_stack){ .flags = flags };
	if (!sample || !in_user_mode(pending->regs)) {
		if (start != START_IN_USER_MODE)
			put_kernel_chain(ctx, w, sample);
		user = user && load_user_registers(kind, sample);
	}
	if (user)
		put_user_stack(kind);
	else
		pending->stack.flags |= TRACECAP_STACK_NO_USER;
	if (user && settings.lists && policy_wants_list(pending->stack.flags))
		put_list(kind);
	*header = pending->stack;
	return pending->stack.flags;
}

#endif
