// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "validate/frame_layout.h"

#define MAX_SEARCHED_SLOTS 64

/* Where the frame keeps @value: in the one slot near its top that holds it, or still in @reg. */
static struct symbolic_value search_frame(const struct rule_check *check, u8 reg, u64 value,
					  u64 mask)
{
	struct symbolic_value found = {};
	const s32 size = check->arch->word_size;
	unsigned int slots = 0;
	u64 cfa = check->truth->value[check->arch->sp], word;

	for (s32 offset = -size; offset >= -size * MAX_SEARCHED_SLOTS; offset -= size) {
		if (cfa + offset < check->regs->value[check->arch->sp])
			break;
		if (!memory_word(check->memory, cfa + offset, &word) || (word & ~mask) != value)
			continue;
		found = (struct symbolic_value){ RULE_BASE_CFA, true, offset };
		slots++;
	}
	if (slots == 1)
		return found;
	if (reg != NO_REG && (check->regs->valid & BIT(reg)) &&
	    (check->regs->value[reg] & ~mask) == value)
		return (struct symbolic_value){ .base = reg };
	return (struct symbolic_value){ .base = NO_REG };
}

static struct symbolic_value find_value(const struct rule_check *check, u8 reg, u64 value, u64 mask)
{
	struct symbolic_value found;

	if (reg == NO_REG || !frame_layout_is_known(check))
		return search_frame(check, reg, value, mask);
	found = frame_layout_find(check, reg, value, mask);
	/* A search gives this call's distance from the CFA, which holds only if SP's is fixed. */
	if (found.base == NO_REG &&
	    value_is_based_on(check->state->regs[check->arch->sp], check->arch->sp))
		return search_frame(check, reg, value, mask);
	return found;
}

static void blame_cfa(const struct rule_check *check, struct blame *blame)
{
	const struct rule_value *cfa = &check->rule->cfa;
	u8 sp = check->arch->sp, base = sp;
	u64 truth = check->truth->value[sp];

	blame->cause = CAUSE_CFA;
	if (cfa->base < MAX_REGS && cfa->base != sp) {
		u64 value = check->regs->value[cfa->base];

		blame->reg = cfa->base;
		if (value >= check->regs->value[sp] && value < truth)
			base = cfa->base;
		else
			blame->cause = CAUSE_SCRATCH;
	}
	blame->by_rule = rule_as_value(*cfa);
	blame->truth = (struct symbolic_value){ base, false, truth - check->regs->value[base] };
	if (frame_layout_is_known(check))
		frame_layout_find_cfa(check, base, blame);
}

static void blame_return(const struct rule_check *check, const struct step *step,
			 struct blame *blame)
{
	const struct arch *arch = check->arch;

	blame->by_rule = rule_as_value(check->rule->return_address);
	blame->truth = find_value(check, arch->lr, blame->expected, check->pointer_mask);
	blame->reg = arch->return_column;
	/* A call that pushes the return address puts it just under the CFA. */
	if (arch->call_push_size ? step->return_slot == step->cfa - arch->call_push_size :
				   step->return_slot && blame->truth.base == NO_REG)
		blame->cause = CAUSE_OVERWRITTEN;
	else
		blame->cause = CAUSE_RETURN_RULE;
}

/* The address from which the rule loads a register, or 0. */
static u64 slot_by_rule(const struct rule_check *check, const struct rule_value *how)
{
	const struct rule only_this = { .cfa = check->rule->cfa, .return_address = *how };
	struct step step;

	step_locate(&only_this, check->regs, check->memory, &step);
	return step.return_slot;
}

/* The right value in the wrong place is a coincidence, as when both slots hold zero. */
static bool is_misplaced(const struct rule_check *check, u8 reg, const struct rule_value *how)
{
	u64 slot = how && how->load ? slot_by_rule(check, how) : 0;

	if (!frame_layout_is_known(check))
		return false;
	if (!how || (how->base < check->arch->pc && !how->load))
		return frame_layout_excludes_register(check, reg, how ? how->base : reg);
	return slot && frame_layout_excludes_slot(check, reg, slot);
}

/* In an epilogue the slot still has the value, but the better advice is that it is in its register. */
static bool has_been_restored(const struct rule_check *check, const struct blame *blame)
{
	const struct arch *arch = check->arch;

	return blame->truth.base == RULE_BASE_CFA && blame->by_rule.base != RULE_BASE_CFA &&
	       check->truth->value[arch->sp] + blame->truth.offset < check->regs->value[arch->sp] &&
	       frame_layout_is_known(check) &&
	       value_equals(check->state->regs[blame->reg], value_of(blame->reg, 0));
}

static void blame_registers(const struct rule_check *check, const struct frame_regs *caller,
			    struct blame blame, struct rule_blames *blames)
{
	u64 known = check->arch->callee_saved & check->truth->valid;

	blame.cause = CAUSE_REGISTER;
	for (; known && blames->count < MAX_WRONG_REGS; known &= known - 1) {
		u8 reg = __builtin_ctzll(known);
		const struct rule_value *how = rule_find_register(check->rule, reg);

		if ((!frame_regs_has(caller, reg) ||
		     caller->value[reg] == check->truth->value[reg]) &&
		    !is_misplaced(check, reg, how))
			continue;
		blame.reg = reg;
		blame.by_rule = how ? rule_as_value(*how) : (struct symbolic_value){ .base = reg };
		blame.truth = find_value(check, reg, check->truth->value[reg], 0);
		if (has_been_restored(check, &blame))
			blame.truth = value_of(reg, 0);
		blames->items[blames->count++] = blame;
	}
}

bool rule_check_fails(const struct rule_check *check, struct rule_blames *blames)
{
	const struct arch *arch = check->arch;
	const struct frame_regs *truth = check->truth;
	struct frame_regs caller = *check->regs;
	struct blame *blame = blames->items;
	struct step step;
	enum step_fault fault = step_locate(check->rule, check->regs, check->memory, &step);

	blames->count = 0;
	if (fault && !step.cfa)
		return false;
	step.return_address &= ~check->pointer_mask;
	step_restore(arch, check->rule, &step, check->memory, &caller);
	*blame = (struct blame){
		.origin = check->rule->origin,
		.value = step.return_address,
		.expected = truth->valid & BIT(arch->pc) ? truth->value[arch->pc] : 0,
	};
	if (caller.value[arch->sp] != truth->value[arch->sp]) {
		blame_cfa(check, blame);
		blames->count = 1;
	} else if (!fault && blame->expected && blame->value != blame->expected) {
		blame_return(check, &step, blame);
		blames->count = 1;
	} else {
		blame_registers(check, &caller, *blame, blames);
	}
	return blames->count;
}

/* Finds a register that @value needs and that is not in @available. */
static bool needs_other_register(const struct rule_value *value, u64 available, u8 *reg)
{
	*reg = value->base;
	if (value->base < RULE_BASE_UNDEFINED)
		return value->base >= MAX_REGS || !(available & BIT(value->base));
	for (unsigned int i = 0; value->base == RULE_BASE_EXPRESSION && i < value->nr_ops; i++) {
		const struct rule_op *op = &value->ops[i];

		if (op->code == DW_OP_bregx)
			*reg = min(op->operand, (u64)NO_REG);
		else if (op->code >= DW_OP_breg0 && op->code <= DW_OP_breg31)
			*reg = op->code - DW_OP_breg0;
		else
			continue;
		if (*reg >= MAX_REGS || !(available & BIT(*reg)))
			return true;
	}
	return false;
}

bool rule_is_not_evaluable(const struct rule_check *check, bool in_call, struct blame *blame)
{
	const struct arch *arch = check->arch;
	const struct rule *rule = check->rule;
	u64 available = in_call ? arch->callee_saved | BIT(arch->sp) | BIT(arch->pc) :
				  BIT(arch->nr_regs) - 1;
	struct step step;

	*blame = (struct blame){ .cause = CAUSE_NOT_EVALUABLE,
				 .fault = FAULT_NO_REGISTER,
				 .origin = rule->origin,
				 .truth.base = NO_REG };
	if (needs_other_register(&rule->cfa, available, &blame->reg)) {
		if (frame_layout_is_known(check))
			frame_layout_find_cfa(check, arch->sp, blame);
		return true;
	}
	if (needs_other_register(&rule->return_address, available, &blame->reg)) {
		if (blame->reg == arch->return_column && frame_layout_is_known(check) &&
		    frame_regs_has(check->truth, arch->pc))
			blame->truth =
				frame_layout_find(check, blame->reg, check->truth->value[arch->pc],
						  check->pointer_mask);
		if (blame->truth.base != RULE_BASE_CFA)
			blame->truth.base = NO_REG;
		return true;
	}
	blame->reg = NO_REG;
	blame->fault = step_locate(rule, check->regs, check->memory, &step);
	if (blame->fault == FAULT_NO_REGISTER && rule->cfa.base == RULE_BASE_UNDEFINED)
		blame->fault = FAULT_EXPRESSION;
	return blame->fault == FAULT_EXPRESSION;
}
