// SPDX-License-Identifier: GPL-2.0-only
#include "validate/step/call_tracker.h"

/* An indirect jump after SP was loaded with a value this much lower goes to another stack. */
#define STACK_SWITCH_DISTANCE 4096

/* The thread is at the first instruction of a function, whose call was not seen. */
static int assume_call(struct call_tracker *tracker, pid_t tid, const u64 *regs)
{
	const struct arch *arch = tracker->pool->arch;
	u64 caller = 0;

	if (!arch->call_push_size)
		caller = regs[arch->lr] & ~tracker->pool->pointer_mask;
	else if (step_read(tid, regs[arch->sp], &caller, arch->word_size) != arch->word_size)
		return -ESRCH;
	return shadow_call(tracker->pool, &tracker->stack, regs, caller);
}

int call_tracker_resync(struct call_tracker *tracker, pid_t tid, struct step_observer *observer,
			const struct step_mapping *mapping)
{
	struct shadow_pool *pool = tracker->pool;
	int ret;

	if (shadow_resume(pool, &tracker->stack, tracker->regs))
		return 0;
	ret = observer->is_function(observer, mapping, tracker->regs[tracker->pool->arch->pc]);
	if (ret <= 0)
		return ret ?: shadow_jump(pool, &tracker->stack, tracker->regs, false);
	shadow_trim(pool, &tracker->stack, tracker->regs);
	return assume_call(tracker, tid, tracker->regs);
}

int call_tracker_follow(struct call_tracker *tracker, const u64 *regs)
{
	const struct shadow_frame *top = shadow_top(&tracker->stack);
	const struct insn *insn = &tracker->next.insn;
	const struct arch *arch = tracker->pool->arch;
	u64 after = tracker->next.address + insn->size, sp = regs[arch->sp];
	bool switched = tracker->switched, leaves;

	switch (insn->kind) {
	case INSN_CALL:
		tracker->switched = false;
		/* After a signal the kernel may have restarted the system call before it instead. */
		if (arch->call_push_size ? sp == tracker->regs[arch->sp] : regs[arch->lr] != after)
			return 0;
		return shadow_call(tracker->pool, &tracker->stack, regs, after);
	case INSN_RETURN:
		leaves = true;
		break;
	case INSN_JUMP:
		/* Where calls push nothing, a tail call has the caller's SP too, but goes elsewhere. */
		leaves = !insn->target && top->kind == SHADOW_CALL &&
			 (switched || sp > top->regs[arch->sp] ||
			  (sp == top->regs[arch->sp] &&
			   (arch->call_push_size || regs[arch->pc] == top->regs[arch->pc])));
		break;
	case INSN_SYSCALL:
		/* Only rt_sigreturn moves SP. */
		leaves = sp != tracker->regs[arch->sp];
		break;
	default:
		tracker->switched |=
			!insn->sp_change && sp + STACK_SWITCH_DISTANCE < tracker->regs[arch->sp];
		return 0;
	}
	if (!leaves)
		return 0;
	tracker->switched = false;
	return shadow_jump(tracker->pool, &tracker->stack, regs, insn->kind == INSN_RETURN);
}

int call_tracker_follow_signal(struct call_tracker *tracker, pid_t tid, const u64 *regs)
{
	const struct arch *arch = tracker->pool->arch;
	u64 frame = regs[arch->sp] + arch->call_push_size;

	/* The kernel moves the program counter back if it is to restart a system call. */
	step_read(tid, frame + arch->libc->sigreturns->offsets[arch->pc], &tracker->regs[arch->pc],
		  arch->word_size);
	return shadow_signal(tracker->pool, &tracker->stack, tracker->regs) ?:
		       assume_call(tracker, tid, regs);
}
