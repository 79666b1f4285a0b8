/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An unwind rule against the frame that an emulation from the function's entry has built. In the
 * masks here, the bit of SP stands for the CFA, and that of the program counter for the return address.
 */
#ifndef VALIDATE_STATIC_FRAME_H
#define VALIDATE_STATIC_FRAME_H

#include "validate/rule_check.h"

struct frame_comparison {
	u64 wrong;
	u64 unknown; /* the emulation has lost track of these */
};

/* The state just after a call of the function. */
void frame_at_entry(struct emulation *state, const struct arch *arch);

/* The state that @rule describes. False if it is too complex. */
bool frame_from_rule(struct emulation *state, const struct arch *arch, const struct rule *rule);

/* Does @rule describe the state just after a call? */
bool frame_is_entry_rule(const struct arch *arch, const struct rule *rule);

/* Compares the CFA, and if that is right, the return address and the registers in @described. */
struct frame_comparison frame_compare(const struct emulation *state, const struct rule *rule,
				      u64 described);

/* The same against what must hold at a return or a tail call. */
struct frame_comparison frame_compare_exit(const struct emulation *state, u64 described);

/* Those of @regs that @rule takes to be unchanged, and that the code has not saved anywhere. */
u64 frame_destroyed(const struct emulation *state, const struct rule *rule, u64 regs);

/* Does the CFA rest on a register that holds a pointer from elsewhere, as after a switch of stacks? */
bool frame_is_on_other_stack(const struct emulation *state, const struct rule *rule);

/* The changes, as emulate_insn() returns them, that can alter the comparison with @rule. */
u64 frame_inputs(const struct arch *arch, const struct rule *rule);

/* Explains one bit of &frame_comparison.wrong. */
struct blame frame_blame(const struct emulation *state, const struct rule *rule, u8 reg);

/* Explains that the rule of a call finds the CFA by a register which calls do not preserve. */
struct blame frame_blame_scratch_in_call(const struct emulation *state, const struct rule *rule);

/* How @rule restores @reg; if it does not name @reg, that is "unchanged". */
struct rule_value rule_of_register(const struct rule *rule, u8 reg);

static inline bool rule_is_root(const struct rule *rule)
{
	return rule->return_address.base == RULE_BASE_UNDEFINED;
}

#endif
