/* SPDX-License-Identifier: GPL-2.0-only */
/* Applying each instruction of a stepped thread to the thread's shadow stack. */
#ifndef VALIDATE_STEP_CALL_TRACKER_H
#define VALIDATE_STEP_CALL_TRACKER_H

#include "validate/step/exec_trap.h"

/**
 * struct call_tracker - a thread's registers and calls in progress
 * @pool: the parked stacks of its address space
 * @stack: the calls in progress
 * @regs: at the last stop
 * @next: the instruction at those registers
 * @switched: it loaded SP with what may be another stack
 */
struct call_tracker {
	struct shadow_pool *pool;
	struct shadow_stack stack;
	u64 regs[MAX_REGS];
	struct known_insn next;
	bool switched;
};

/* Applies the instruction that took the thread from its last registers to @regs. */
int call_tracker_follow(struct call_tracker *tracker, const u64 *regs);

/* The thread is at the first instruction of a signal handler. */
int call_tracker_follow_signal(struct call_tracker *tracker, pid_t tid, const u64 *regs);

/* The thread came from code that is not watched. */
int call_tracker_resync(struct call_tracker *tracker, pid_t tid, struct step_observer *observer,
			const struct step_mapping *mapping);

#endif
