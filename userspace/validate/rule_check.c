// SPDX-License-Identifier: GPL-2.0-only
/* Comparing what a rule yields with the true values, from a shadow stack or an emulation. */
#include "validate/blame.h"

#define MAX_SEARCHED_SLOTS 64

static struct symbolic_value to_symbolic(const struct rule_value *value)
{
	return (struct symbolic_value){ value->base, value->load, value->offset };
}

static const struct rule_value *rule_for(const struct rule *rule, u8 reg)
{
	for (unsigned int i = 0; i < rule->nr_saved; i++)
		if (rule->saved[i].reg == reg)
			return &rule->saved[i];
	return NULL;
}

/* Where the frame keeps @value: in the one slot near its top that holds it, or still in @reg. */
static struct symbolic_value find_value(const struct rule_check *check, u8 reg, u64 value, u64 mask)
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
	blame->said = to_symbolic(cfa);
	blame->truth = (struct symbolic_value){ base, false, truth - check->regs->value[base] };
}

static void blame_return(const struct rule_check *check, const struct step *step,
			 struct blame *blame)
{
	const struct arch *arch = check->arch;

	blame->said = to_symbolic(&check->rule->return_address);
	blame->truth = find_value(check, arch->lr, blame->expected, check->pointer_mask);
	blame->reg = arch->return_column;
	/* A call that pushes the return address puts it just under the CFA. */
	if (arch->call_push_size ? step->return_slot == step->cfa - arch->call_push_size :
				   step->return_slot && blame->truth.base == NO_REG)
		blame->cause = CAUSE_OVERWRITTEN;
	else
		blame->cause = CAUSE_RETURN_RULE;
}

static bool blame_registers(const struct rule_check *check, const struct frame_regs *caller,
			    struct blame *blame)
{
	u64 known = check->arch->callee_saved & caller->valid & check->truth->valid;

	for (; known; known &= known - 1) {
		u8 reg = __builtin_ctzll(known);
		const struct rule_value *how;

		if (caller->value[reg] == check->truth->value[reg])
			continue;
		how = rule_for(check->rule, reg);
		blame->cause = CAUSE_REGISTER;
		blame->reg = reg;
		blame->said = how ? to_symbolic(how) : (struct symbolic_value){ .base = reg };
		blame->truth = find_value(check, reg, check->truth->value[reg], 0);
		return true;
	}
	return false;
}

bool rule_check_fails(const struct rule_check *check, struct blame *blame)
{
	const struct arch *arch = check->arch;
	const struct frame_regs *truth = check->truth;
	struct frame_regs caller = *check->regs;
	struct step step;
	enum step_fault fault = step_locate(check->rule, check->regs, check->memory, &step);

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
		return true;
	}
	if (!fault && blame->expected && blame->value != blame->expected) {
		blame_return(check, &step, blame);
		return true;
	}
	return blame_registers(check, &caller, blame);
}
