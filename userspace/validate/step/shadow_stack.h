/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A shadow stack: the calls that a thread has made and not returned from, as seen by watching it
 * run. It is built without unwind tables, so they can be checked against it.
 *
 * Control also leaves frames without returning: by longjmp, an exception, or a switch to another
 * stack. Such a jump is followed only if it lands with exactly the SP at which a known frame made a
 * call. Otherwise the stack is parked, and a new one starts whose bottom is not known. A later
 * return into the parked stack brings it back.
 */
#ifndef VALIDATE_STEP_SHADOW_STACK_H
#define VALIDATE_STEP_SHADOW_STACK_H

#include "arch/arch.h"
#include "base/array.h"

#define MAX_SHADOW_DEPTH (1 << 20) /* a stack that gets deeper is parked */
#define MAX_PARKED_STACKS 1024 /* beyond these the oldest is forgotten */

enum shadow_kind {
	SHADOW_CALL,
	SHADOW_SIGNAL, /* the kernel's signal frame; the handler is a call above it */
	SHADOW_ROOT, /* the thread started here */
	SHADOW_UNKNOWN, /* how control came here was not seen */
};

/**
 * struct shadow_frame - a call in progress
 * @kind: what made it
 * @regs: the caller's registers, with SP and the program counter as they will be on return
 * @callee: where the call went
 * @observer_data: NULL in a new frame; the observer may set it
 */
struct shadow_frame {
	enum shadow_kind kind;
	u64 regs[MAX_REGS];
	u64 callee;
	void *observer_data;
};

enum shadow_exit {
	SHADOW_RETURNED,
	SHADOW_REDIRECTED, /* it returned with the right SP, but to another address */
	SHADOW_ABANDONED, /* a callee jumped over it, or its thread ended */
	SHADOW_JUMPED, /* it moved to another frame or stack itself, which no rule describes */
};

struct shadow_stack {
	ARRAY(struct shadow_frame) frames; /* outermost first; never empty */
};

/* What the threads of a process share: a coroutine may move between them. */
struct shadow_pool {
	const struct arch *arch;
	u64 pointer_mask; /* bits of a return address that hold an authentication code */
	ARRAY(struct shadow_stack) parked;

	/* Called when a frame with @observer_data ends. @regs are set only after a return. */
	void (*leave)(void *arg, const struct shadow_frame *frame, enum shadow_exit how,
		      const u64 *regs);
	void *arg;
};

static inline struct shadow_frame *shadow_top(const struct shadow_stack *stack)
{
	return &stack->frames.items[stack->frames.count - 1];
}

/* These return 0 or -ENOMEM. @regs are the thread's, after the event. */
int shadow_start(struct shadow_stack *stack, enum shadow_kind bottom);
int shadow_copy(struct shadow_stack *to, const struct shadow_stack *from);
int shadow_call(struct shadow_pool *pool, struct shadow_stack *stack, const u64 *regs,
		u64 return_address);
int shadow_signal(struct shadow_pool *pool, struct shadow_stack *stack, const u64 *interrupted);

/* Control arrived by a return, or a jump that may leave the frame. */
int shadow_jump(struct shadow_pool *pool, struct shadow_stack *stack, const u64 *regs,
		bool by_return);

/* Control came back from code that was not watched. False if no frame of @stack expects it here. */
bool shadow_resume(struct shadow_pool *pool, struct shadow_stack *stack, const u64 *regs);

/* Drops the frames that code which was not watched must have left, since it makes a call here. */
void shadow_trim(struct shadow_pool *pool, struct shadow_stack *stack, const u64 *regs);

void shadow_end(struct shadow_pool *pool, struct shadow_stack *stack);
void shadow_pool_free(struct shadow_pool *pool);

#endif
