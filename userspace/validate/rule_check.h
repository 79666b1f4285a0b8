/* SPDX-License-Identifier: GPL-2.0-only */
/* Comparing what a rule yields with the true values, from a shadow stack or an emulation. */
#ifndef VALIDATE_RULE_CHECK_H
#define VALIDATE_RULE_CHECK_H

#include "validate/blame.h"

/**
 * struct rule_check - a rule, and what it should yield
 * @arch: the machine
 * @rule: the rule
 * @regs: the frame's registers
 * @memory: its stack
 * @pointer_mask: bits to clear in return addresses
 * @truth: the caller's SP and those of its other registers that are known
 * @state: the emulation from the function's entry up to here, or NULL. It tells where registers
 *	were saved, and which distances are the same in every call.
 * @has_called: a callee may have saved registers that @state does not know of
 */
struct rule_check {
	const struct arch *arch;
	const struct rule *rule;
	const struct frame_regs *regs;
	struct memory *memory;
	u64 pointer_mask;
	const struct frame_regs *truth;
	const struct emulation *state;
	bool has_called;
};

/*
 * Does the rule give other values than @truth, or look for a register where it was not saved?
 * Values that it cannot compute are ignored.
 */
bool rule_check_fails(const struct rule_check *check, struct rule_blames *blames);

/*
 * Is there something in the rule itself that no unwinder can evaluate? With @in_call only the
 * registers that a call preserves are at hand. @check->truth may have no valid register.
 */
bool rule_is_not_evaluable(const struct rule_check *check, bool in_call, struct blame *blame);

/* How @rule restores @reg, or NULL if it does not name @reg. */
static inline const struct rule_value *rule_find_register(const struct rule *rule, u8 reg)
{
	for (unsigned int i = 0; i < rule->nr_saved; i++)
		if (rule->saved[i].reg == reg)
			return &rule->saved[i];
	return NULL;
}

static inline struct symbolic_value rule_as_value(struct rule_value value)
{
	return (struct symbolic_value){ value.base, value.load, value.offset };
}

#endif
