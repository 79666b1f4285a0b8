/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whose fault a bad stack is. A walk often dies well above the wrong rule: a register that was
 * restored from the wrong slot harms only the caller that finds its CFA by it, and a stale return
 * address passes its checks. So each rule on the way is compared with its function's own code.
 */
#ifndef VALIDATE_BLAME_H
#define VALIDATE_BLAME_H

#include "base/table.h"
#include "unwind/emulate_return.h"
#include "unwind/unwind.h"

enum cause {
	CAUSE_CFA, /* the rule gives the wrong SP for the caller */
	CAUSE_RETURN_RULE, /* it looks for the return address in the wrong place */
	CAUSE_REGISTER, /* it restores @reg wrongly, or not at all */
	CAUSE_SCRATCH, /* it finds the CFA by @reg, which the function has used for something else */
	CAUSE_OVERWRITTEN, /* it is right, but the return address has been replaced by @value */
	CAUSE_FAULT, /* its step fails with @fault, and the code does not tell why */
	CAUSE_MISMATCH, /* the kernel gave @value for the caller, and we @expected; 0 for none */
	CAUSE_NO_RULE,
	CAUSE_NO_FRAME, /* the function has no frame, and leaves the frame pointer alone */
	CAUSE_FP_CLOBBERED, /* it keeps something else in the frame pointer */
	CAUSE_LIMIT, /* the walk ended for the reason in @fault, an enum unwind_end */
};

/**
 * struct blame - what is wrong at one frame; plain data without padding
 * @frame: its index in the walk
 * @cause: enum cause
 * @fault: enum step_fault
 * @reg: the register concerned
 * @origin: enum rule_origin
 * @said: what the rule says of the CFA or of @reg; the base may be a RULE_BASE_*
 * @truth: what it should say, if that is known
 * @value: the return address that the rule gave
 * @expected: the right one, if that is known
 */
struct blame {
	u32 frame;
	u8 cause;
	u8 fault;
	u8 reg;
	u8 origin;
	struct symbolic_value said;
	struct symbolic_value truth;
	u64 value;
	u64 expected;
};

/* One for each worker. */
struct blamer {
	struct table return_states;
	ARRAY(u64) confirmed;
};

void blamer_init(struct blamer *blamer);
void blamer_free(struct blamer *blamer);

/*
 * Looks for a wrong rule in a walk, which is one of the kernel half if @kernel is not NULL.
 * Returns 1 if it found one, 0 if not, or -ENOMEM.
 */
int blame_rule(struct blamer *blamer, const struct unwind_input *input,
	       const struct kernel_code *kernel, const struct unwind_result *walk,
	       struct blame *blame);

/**
 * struct rule_check - a rule, and what it should yield
 * @arch: the machine
 * @rule: the rule
 * @regs: the frame's registers
 * @memory: its stack
 * @pointer_mask: bits to clear in return addresses
 * @truth: the caller's SP and those of its other registers that are known
 */
struct rule_check {
	const struct arch *arch;
	const struct rule *rule;
	const struct frame_regs *regs;
	struct memory *memory;
	u64 pointer_mask;
	const struct frame_regs *truth;
};

/* Does the rule contradict the truth? What it cannot compute for lack of input does not count. */
bool blame_contradiction(const struct rule_check *check, struct blame *blame);

/* Has the frame neither a rule nor a frame record, here or in the body of its function? */
bool blame_lacks_rule(struct pc_cache *pc_cache, const struct pc_info *info);

#endif
