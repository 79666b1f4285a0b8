// SPDX-License-Identifier: GPL-2.0-only
/* Keeping shadow stacks in step with calls, returns and the jumps that are neither. */
#include <errno.h>
#include <string.h>

#include "validate/step/shadow_stack.h"

static void release(struct shadow_pool *pool, struct shadow_frame *frame, enum shadow_exit how,
		    const u64 *regs)
{
	if (frame->observer_data)
		pool->leave(pool->arg, frame, how, regs);
	frame->observer_data = NULL;
}

static void cut(struct shadow_pool *pool, struct shadow_stack *stack, size_t depth,
		enum shadow_exit how, const u64 *regs)
{
	for (; stack->frames.count > depth; stack->frames.count--)
		release(pool, shadow_top(stack), how, regs);
}

void shadow_end(struct shadow_pool *pool, struct shadow_stack *stack)
{
	cut(pool, stack, 0, SHADOW_ABANDONED, NULL);
	array_free(&stack->frames);
}

void shadow_pool_free(struct shadow_pool *pool)
{
	array_for_each(stack, &pool->parked)
		shadow_end(pool, stack);
	array_free(&pool->parked);
}

int shadow_start(struct shadow_stack *stack, enum shadow_kind bottom)
{
	return array_push(&stack->frames, (struct shadow_frame){ .kind = bottom }) ? 0 : -ENOMEM;
}

int shadow_copy(struct shadow_stack *to, const struct shadow_stack *from)
{
	array_for_each(frame, &from->frames) {
		if (!array_push(&to->frames, *frame))
			return -ENOMEM;
		shadow_top(to)->observer_data = NULL;
	}
	return 0;
}

static struct shadow_stack unpark(struct shadow_pool *pool, size_t index)
{
	struct shadow_stack *slot = &pool->parked.items[index], stack = *slot;

	memmove(slot, slot + 1, (--pool->parked.count - index) * sizeof(*slot));
	return stack;
}

/* Leaves @stack empty. */
static int park(struct shadow_pool *pool, struct shadow_stack *stack)
{
	if (stack->frames.count == 1) {
		shadow_end(pool, stack);
		return 0;
	}
	if (pool->parked.count == MAX_PARKED_STACKS) {
		struct shadow_stack oldest = unpark(pool, 0);

		shadow_end(pool, &oldest);
	}
	if (!array_push(&pool->parked, *stack))
		return -ENOMEM;
	*stack = (struct shadow_stack){};
	return 0;
}

static int push(struct shadow_pool *pool, struct shadow_stack *stack, enum shadow_kind kind,
		const u64 *regs)
{
	struct shadow_frame *frame;

	if (stack->frames.count == MAX_SHADOW_DEPTH &&
	    (park(pool, stack) || shadow_start(stack, SHADOW_UNKNOWN)))
		return -ENOMEM;
	frame = array_add(&stack->frames);
	if (!frame)
		return -ENOMEM;
	frame->kind = kind;
	frame->callee = regs[pool->arch->pc];
	frame->observer_data = NULL;
	memcpy(frame->regs, regs, sizeof(frame->regs));
	return 0;
}

static u64 sp_before_call(const struct arch *arch, const u64 *regs)
{
	return regs[arch->sp] + arch->call_push_size;
}

int shadow_call(struct shadow_pool *pool, struct shadow_stack *stack, const u64 *regs,
		u64 return_address)
{
	if (push(pool, stack, SHADOW_CALL, regs))
		return -ENOMEM;
	shadow_top(stack)->regs[pool->arch->sp] = sp_before_call(pool->arch, regs);
	shadow_top(stack)->regs[pool->arch->pc] = return_address;
	return 0;
}

int shadow_signal(struct shadow_pool *pool, struct shadow_stack *stack, const u64 *interrupted)
{
	return push(pool, stack, SHADOW_SIGNAL, interrupted);
}

/* The index of the innermost frame that returns to this SP, and with @exact this address; or 0. */
static size_t find(const struct arch *arch, const struct shadow_stack *stack, const u64 *regs,
		   bool exact)
{
	size_t index = stack->frames.count;

	while (--index) {
		const struct shadow_frame *frame = &stack->frames.items[index];

		if (frame->regs[arch->sp] == regs[arch->sp] &&
		    (!exact || frame->regs[arch->pc] == regs[arch->pc]))
			break;
	}
	return index;
}

bool shadow_resume(struct shadow_pool *pool, struct shadow_stack *stack, const u64 *regs)
{
	size_t index = find(pool->arch, stack, regs, true);

	if (!index)
		return false;
	cut(pool, stack, index + 1, SHADOW_ABANDONED, NULL);
	cut(pool, stack, index, SHADOW_RETURNED, regs);
	return true;
}

void shadow_trim(struct shadow_pool *pool, struct shadow_stack *stack, const u64 *regs)
{
	while (stack->frames.count > 1 &&
	       shadow_top(stack)->regs[pool->arch->sp] <= sp_before_call(pool->arch, regs))
		cut(pool, stack, stack->frames.count - 1, SHADOW_ABANDONED, NULL);
}

/* Returns 1 if a stack had the frame, and is now the thread's. */
static int jump_to_frame(struct shadow_pool *pool, struct shadow_stack *stack, const u64 *regs,
			 bool exact)
{
	size_t index = find(pool->arch, stack, regs, exact);

	for (size_t i = pool->parked.count; !index && i--;) {
		index = find(pool->arch, &pool->parked.items[i], regs, exact);
		if (index) {
			struct shadow_stack next = unpark(pool, i);

			if (park(pool, stack)) {
				shadow_end(pool, &next);
				return -ENOMEM;
			}
			*stack = next;
		}
	}
	if (index)
		cut(pool, stack, index, SHADOW_ABANDONED, NULL);
	return index != 0;
}

int shadow_jump(struct shadow_pool *pool, struct shadow_stack *stack, const u64 *regs,
		bool by_return)
{
	const struct arch *arch = pool->arch;
	struct shadow_frame *top = shadow_top(stack);
	int ret;

	if (stack->frames.count > 1 && top->regs[arch->sp] == regs[arch->sp]) {
		bool expected = top->regs[arch->pc] == regs[arch->pc];

		if (expected || by_return) {
			cut(pool, stack, stack->frames.count - 1,
			    expected ? SHADOW_RETURNED : SHADOW_REDIRECTED, regs);
			return 0;
		}
	}
	release(pool, top, SHADOW_JUMPED, NULL);
	ret = jump_to_frame(pool, stack, regs, true) ?: jump_to_frame(pool, stack, regs, false);
	if (ret)
		return min(ret, 0);
	return park(pool, stack) ?: shadow_start(stack, SHADOW_UNKNOWN);
}
