/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finding the frame whose unwind rule broke a stack. A walk often fails well above the wrong rule:
 * a register restored from the wrong slot harms only the caller that computes its CFA from it, and
 * a stale return address passes the checks. So each rule is compared with its function's code.
 */
#ifndef VALIDATE_BLAME_H
#define VALIDATE_BLAME_H

#include "base/table.h"
#include "unwind/code/emulate_return.h"
#include "unwind/unwind.h"

#define MAX_WRONG_REGS 12 /* as many as any machine's calls preserve */

enum blame_cause {
	CAUSE_CFA, /* the rule gives the wrong SP for the caller */
	CAUSE_RETURN_RULE, /* it looks for the return address in the wrong place */
	CAUSE_REGISTER, /* it restores @reg wrongly, or not at all */
	CAUSE_SCRATCH, /* it finds the CFA by @reg, which the function has used for something else */
	CAUSE_OVERWRITTEN, /* it is right, but the return address has been replaced by @value */
	CAUSE_FALSE_ROOT, /* it says that there is no caller, but the function returns to one */
	CAUSE_NOT_EVALUABLE, /* @fault is FAULT_NO_REGISTER, for @reg, or FAULT_EXPRESSION */
	CAUSE_TABLES_DIFFER, /* on @reg, or the CFA if that is NO_REG; @truth is by @other_origin */
	CAUSE_FAULT, /* its step fails with @fault, and the code does not tell why */
	CAUSE_MISMATCH, /* the caller is @value for the kernel and @expected for us; 0 is none */
	CAUSE_NO_RULE,
	CAUSE_NO_FRAME, /* the function has no frame, and leaves the frame pointer alone */
	CAUSE_FP_CLOBBERED, /* it keeps something else in the frame pointer */
	CAUSE_LIMIT, /* the walk ended for the reason in @fault, an enum unwind_end */
	NR_CAUSES
};

/**
 * struct blame - what is wrong at one frame; plain data
 * @frame: its index in the walk
 * @cause: enum blame_cause
 * @fault: enum step_fault
 * @reg: the register concerned
 * @origin: enum rule_origin
 * @by_rule: what the rule says of the CFA or of @reg; the base may be a RULE_BASE_*
 * @truth: what it should say; the base is NO_REG if that is not known. A slot has the base
 *	RULE_BASE_CFA, or a register where the stack has been realigned.
 * @truth_addend: for a CFA that is loaded from a slot, what to add to the word there
 * @other_origin: the second table, for CAUSE_TABLES_DIFFER
 * @in_alternative: the instruction is not the one in the file, but one that the kernel patches in
 * @value: the return address that the rule gave
 * @expected: the right one, if that is known
 */
struct blame {
	u32 frame;
	u8 cause;
	u8 fault;
	u8 reg;
	u8 origin;
	struct symbolic_value by_rule;
	struct symbolic_value truth;
	s32 truth_addend;
	u8 other_origin;
	bool in_alternative;
	u64 value;
	u64 expected;
};

/* What is wrong with one rule. There are several blames only if several registers are wrong. */
struct rule_blames {
	unsigned int count;
	struct blame items[MAX_WRONG_REGS];
};

/* Emulation results and scratch space; each worker has its own. */
struct blame_cache {
	struct table return_states;
	struct table entry_states;
	ARRAY(u64) confirmed;
};

void blame_cache_init(struct blame_cache *cache);
void blame_cache_free(struct blame_cache *cache);

/*
 * Looks for a wrong rule in a walk, which is of a kernel stack if @kernel is not NULL.
 * Returns 1 if it found one, 0 if not, or -ENOMEM.
 */
int blame_rule(struct blame_cache *cache, const struct unwind_input *input,
	       const struct kernel_code *kernel, const struct unwind_result *walk,
	       struct rule_blames *blames);

/* The start-up files that compilers link into everything have no rules, and nobody can add them. */
bool blame_is_startup_code(const char *function);

/* True if the address has no rule and its function keeps no frame pointer either. */
bool blame_lacks_rule(struct pc_cache *pc_cache, const struct pc_info *info);

#endif
