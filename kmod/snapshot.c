// SPDX-License-Identifier: GPL-2.0-only
/* Copies of stack memory, from the stack pointer to the top of its stack, as policy.h directs. */
#include <linux/mm_types.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <asm/sigcontext.h>
#include <asm/ucontext.h>

#include "snapshot.h"

void snapshot_begin(struct snapshot *snapshot, const struct ring_space *space, size_t keep_free)
{
	*snapshot = (struct snapshot){
		.space = { space->pos, space->pos, space->end - min(keep_free, space_left(space)) },
	};
}

/* Whether a segment of @size bytes fits. If one does not, the whole snapshot is given up. */
static bool make_room(struct snapshot *snapshot, size_t size)
{
	if (space_left(&snapshot->space) < sizeof(struct tracecap_segment) + size)
		snapshot->flags |= TRACECAP_STACK_SNAPSHOT_CUT;
	return !(snapshot->flags & TRACECAP_STACK_SNAPSHOT_CUT);
}

/* Where the bytes of the next segment go. */
static void *next_bytes(struct snapshot *snapshot)
{
	return snapshot->space.pos + sizeof(struct tracecap_segment);
}

static void add_segment(struct snapshot *snapshot, unsigned long address, size_t size, u32 flags)
{
	struct tracecap_segment *segment = space_take(&snapshot->space, sizeof(*segment) + size);

	*segment = (struct tracecap_segment){ address, size, flags };
	snapshot->count++;
}

/* Returns the bytes that were copied before the first page that is not resident. */
static size_t read_resident(void *to, unsigned long start, unsigned long end)
{
	unsigned long at, next;

	for (at = start; at < end; at = next) {
		next = min(end, (at & PAGE_MASK) + PAGE_SIZE);
		if (!arch_read_user(to + (at - start), at, next - at))
			break;
	}
	return at - start;
}

static void copy_user_range(struct snapshot *snapshot, const struct stack_range *range)
{
	unsigned long start = range->start, end = range->end;

	while (start < end && make_room(snapshot, end - start)) {
		size_t size;

		if (snapshot->count == MAX_USER_SEGMENTS) {
			snapshot->flags |= TRACECAP_STACK_SNAPSHOT_LIMIT;
			return;
		}
		size = read_resident(next_bytes(snapshot), start, end);
		if (size)
			add_segment(snapshot, start, size, 0);
		start += size;
		if (start == end || !policy_skip_hole(range, start == range->start,
						      &snapshot->missing_pages, &snapshot->flags))
			return;
		start = (start & PAGE_MASK) + PAGE_SIZE;
	}
}

static bool on_signal_stack(unsigned long sp)
{
	return sp - current->sas_ss_sp < current->sas_ss_size;
}

/* Returns zero if the top is not known. */
static unsigned long stack_top(unsigned long sp, size_t limit)
{
	const struct mm_struct *mm = current->mm;
	const struct stack_bounds bounds = {
		.main_top = mm->start_stack,
		.main_size = mm->stack_vm << PAGE_SHIFT,
		.env_end = mm->env_end,
		.main_thread = thread_group_leader(current),
	};

	if (on_signal_stack(sp))
		return current->sas_ss_sp + min_t(size_t, current->sas_ss_size, TASK_SIZE);
	return policy_main_stack_top(&bounds, sp) ?:
		       policy_thread_stack_top(&bounds, sp, arch_thread_pointer(), limit);
}

/* Returns how much of @limit is left. */
static size_t copy_stack(struct snapshot *snapshot, const struct user_abi *abi, unsigned long sp,
			 size_t limit)
{
	struct stack_range range;

	snapshot->flags |= policy_stack_range(&range, abi, sp, stack_top(sp, limit), limit);
	copy_user_range(snapshot, &range);
	return limit - (range.end - range.start);
}

/*
 * The stack pointer that the outermost handler on the signal stack interrupted, or zero. The size
 * of a signal frame depends on the registers in use, but the frame describes the stack it is on.
 */
static unsigned long interrupted_sp(unsigned long sp, unsigned long top)
{
	unsigned long at, found;
	stack_t described;

	for (at = round_down(top - sizeof(struct ucontext), 16);
	     at >= sp && top - at <= MAX_SIGNAL_FRAME; at -= 16) {
		if (!arch_read_user(&described, at + offsetof(struct ucontext, uc_stack),
				    sizeof(described))) {
			at &= PAGE_MASK;
			continue;
		}
		if ((unsigned long)described.ss_sp == current->sas_ss_sp &&
		    described.ss_size == current->sas_ss_size &&
		    arch_read_user(&found, at + arch_ucontext_sp, sizeof(found)))
			return found;
	}
	return 0;
}

void snapshot_user(struct snapshot *snapshot, const struct user_state *user, size_t limit)
{
	unsigned long sp;

	limit = copy_stack(snapshot, user->abi, user->sp, limit);
	if (!limit || !on_signal_stack(user->sp))
		return;
	sp = (user->interrupted_sp ?: interrupted_sp)(user->sp,
						      current->sas_ss_sp + current->sas_ss_size);
	if (sp && !on_signal_stack(sp))
		copy_stack(snapshot, user->abi, sp, limit);
}

void snapshot_kernel(struct snapshot *snapshot, struct pt_regs *regs)
{
	struct kernel_stacks stacks = {};
	unsigned int i;

	arch_kernel_stacks(&stacks, regs);
	for (i = 0; i < stacks.count; i++) {
		unsigned long start = stacks.at[i].start, size = stacks.at[i].end - start;

		/* Unlike memcpy(), this may read KASAN's red zones. */
		if (make_room(snapshot, size) &&
		    !copy_from_kernel_nofault(next_bytes(snapshot), (void *)start, size))
			add_segment(snapshot, start, size, TRACECAP_SEGMENT_KERNEL);
	}
}

void snapshot_end(const struct snapshot *snapshot, struct ring_space *space,
		  struct tracecap_stack *stack)
{
	stack->flags |= snapshot->flags;
	if (snapshot->flags & TRACECAP_STACK_SNAPSHOT_CUT)
		return;
	stack->nr_segments = snapshot->count;
	space->pos = snapshot->space.pos;
}
