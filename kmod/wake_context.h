/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * On whose behalf a wake-up is made: the running task's, a timer's or another interrupt's.
 *
 * A softirq belongs to the task that raised it, if that task also runs it. That is how a packet on
 * the loopback device reaches its receiver, inside the sender's system call. The stack cannot tell
 * this, since a task that enables bottom halves runs the softirqs that interrupts raised, too. So
 * the tracepoints of softirqs and of hrtimers keep this state for each CPU. It needs no kernel
 * symbols, and holds on PREEMPT_RT, where softirqs run in threads and can be preempted.
 *
 * The module and the BPF programs both compile this file. A task is the address of its task_struct.
 */
#ifndef TRACECAP_WAKE_CONTEXT_H
#define TRACECAP_WAKE_CONTEXT_H

#include "policy.h"

/* include/linux/interrupt.h; the numbers are those of /proc/softirqs and have never changed. */
#define VECTOR_TIMER 1
#define VECTOR_HRTIMER 8
#define MAX_VECTORS 16

#define RAISED_BY_INTERRUPT 1 /* or by more than one task */

enum context_level {
	LEVEL_TASK,
	LEVEL_SOFTIRQ,
	LEVEL_HARDIRQ, /* or an NMI */
};

/**
 * struct wake_context - what one CPU is serving; it starts zeroed
 * @raised_by: for each pending softirq, the task that raised it, or RAISED_BY_INTERRUPT
 * @in_own_softirq: the task whose latest softirq is one that it raised itself, or 0
 * @in_timer_softirq: the task whose latest softirq is one that runs timers, or 0
 * @hrtimer: the timer that is expiring in a hard interrupt, or 0
 */
struct wake_context {
	__u64 raised_by[MAX_VECTORS];
	__u64 in_own_softirq;
	__u64 in_timer_softirq;
	__u64 hrtimer;
};

static __always_inline bool wake_context_is_task(const struct wake_context *context,
						 enum context_level level, __u64 task)
{
	return level == LEVEL_TASK || (level == LEVEL_SOFTIRQ && context->in_own_softirq == task);
}

static __always_inline void wake_context_raise_softirq(struct wake_context *context, __u32 vector,
						       enum context_level level, __u64 task)
{
	__u64 *raised_by = &context->raised_by[vector % MAX_VECTORS];
	bool alone = !*raised_by || *raised_by == task;

	*raised_by =
		alone && wake_context_is_task(context, level, task) ? task : RAISED_BY_INTERRUPT;
}

/* Another task's entry stays, since on PREEMPT_RT that task may have been preempted. */
static __always_inline void wake_context_set(__u64 *entry, __u64 task, bool holds)
{
	if (holds)
		*entry = task;
	else if (*entry == task)
		*entry = 0;
}

static __always_inline void wake_context_enter_softirq(struct wake_context *context, __u32 vector,
						       __u64 task)
{
	__u64 *raised_by = &context->raised_by[vector % MAX_VECTORS];
	bool timer = vector == VECTOR_TIMER || vector == VECTOR_HRTIMER;

	wake_context_set(&context->in_timer_softirq, task, timer);
	wake_context_set(&context->in_own_softirq, task, !timer && *raised_by == task);
	*raised_by = 0;
}

/* @timer is 0 when the timer's function has returned. */
static __always_inline void wake_context_expire_hrtimer(struct wake_context *context,
							enum context_level level, __u64 timer)
{
	if (level == LEVEL_HARDIRQ)
		context->hrtimer = timer;
}

/* Returns the TRACECAP_WAKE_* flags of a wake-up that happens now. */
static __always_inline __u32 wake_context_flags(const struct wake_context *context,
						enum context_level level, __u64 task)
{
	bool timer =
		level == LEVEL_HARDIRQ ? !!context->hrtimer : context->in_timer_softirq == task;

	if (wake_context_is_task(context, level, task))
		return 0;
	return TRACECAP_WAKE_INTERRUPT | (timer ? TRACECAP_WAKE_TIMER : 0);
}

#endif
