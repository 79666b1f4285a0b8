// SPDX-License-Identifier: GPL-2.0-only
/* Comparing what a rule yields with the truth, from a shadow stack or from the function's code. */
#include "validate/blame.h"

#define MAX_SEARCHED_SLOTS 64

static struct foreseen as_said(const struct rule_value *value)
{
	return (struct foreseen){ value->base, value->load, value->offset };
}

static const struct rule_value *rule_for(const struct rule *rule, u8 reg)
{
	for (unsigned int i = 0; i < rule->nr_saved; i++)
		if (rule->saved[i].reg == reg)
			return &rule->saved[i];
	return NULL;
}

/* Where the frame keeps @value: in the one slot near its top that holds it, or still in @reg. */
static struct foreseen whereabouts(const struct trial *trial, u8 reg, u64 value, u64 mask)
{
	struct foreseen found = {};
	unsigned int slots = 0;
	u64 cfa = trial->truth->value[trial->arch->sp], word;

	for (s32 offset = -8; offset >= -8 * MAX_SEARCHED_SLOTS; offset -= 8) {
		if (cfa + offset < trial->regs->value[trial->arch->sp])
			break;
		if (!memory_word(trial->memory, cfa + offset, &word) || (word & ~mask) != value)
			continue;
		found = (struct foreseen){ RULE_BASE_CFA, true, offset };
		slots++;
	}
	if (slots == 1)
		return found;
	if (reg != NO_REG && (trial->regs->valid & BIT(reg)) &&
	    (trial->regs->value[reg] & ~mask) == value)
		return (struct foreseen){ .base = reg };
	return (struct foreseen){ .base = NO_REG };
}

static void blame_cfa(const struct trial *trial, struct blame *blame)
{
	const struct rule_value *cfa = &trial->rule->cfa;
	u8 sp = trial->arch->sp, base = sp;
	u64 truth = trial->truth->value[sp];

	blame->cause = CAUSE_CFA;
	if (cfa->base < MAX_REGS && cfa->base != sp) {
		u64 value = trial->regs->value[cfa->base];

		blame->reg = cfa->base;
		if (value >= trial->regs->value[sp] && value < truth)
			base = cfa->base;
		else
			blame->cause = CAUSE_SCRATCH;
	}
	blame->said = as_said(cfa);
	blame->truth = (struct foreseen){ base, false, truth - trial->regs->value[base] };
}

static void blame_return(const struct trial *trial, const struct step *step, struct blame *blame)
{
	const struct arch *arch = trial->arch;

	blame->said = as_said(&trial->rule->return_address);
	blame->truth = whereabouts(trial, arch->lr, blame->expected, trial->pointer_mask);
	blame->reg = arch->lr == NO_REG ? arch->pc : arch->lr;
	/* On x86-64 the call put it just under the CFA. */
	if (arch->lr == NO_REG ? step->return_slot == step->cfa - sizeof(u64) :
				 step->return_slot && blame->truth.base == NO_REG)
		blame->cause = CAUSE_OVERWRITTEN;
	else
		blame->cause = CAUSE_RETURN_RULE;
}

static bool blame_registers(const struct trial *trial, const struct frame_regs *caller,
			    struct blame *blame)
{
	u64 known = trial->arch->callee_saved & caller->valid & trial->truth->valid;

	for (; known; known &= known - 1) {
		u8 reg = __builtin_ctzll(known);
		const struct rule_value *how;

		if (caller->value[reg] == trial->truth->value[reg])
			continue;
		how = rule_for(trial->rule, reg);
		blame->cause = CAUSE_REGISTER;
		blame->reg = reg;
		blame->said = how ? as_said(how) : (struct foreseen){ .base = reg };
		blame->truth = whereabouts(trial, reg, trial->truth->value[reg], 0);
		return true;
	}
	return false;
}

bool blame_contradiction(const struct trial *trial, struct blame *blame)
{
	const struct arch *arch = trial->arch;
	const struct frame_regs *truth = trial->truth;
	struct frame_regs caller = *trial->regs;
	struct step step;
	enum step_fault fault = step_locate(trial->rule, trial->regs, trial->memory, &step);

	if (fault && !step.cfa)
		return false;
	step.return_address &= ~trial->pointer_mask;
	step_restore(arch, trial->rule, &step, trial->memory, &caller);
	*blame = (struct blame){
		.origin = trial->rule->origin,
		.value = step.return_address,
		.expected = truth->valid & BIT(arch->pc) ? truth->value[arch->pc] : 0,
	};
	if (caller.value[arch->sp] != truth->value[arch->sp]) {
		blame_cfa(trial, blame);
		return true;
	}
	if (!fault && blame->expected && blame->value != blame->expected) {
		blame_return(trial, &step, blame);
		return true;
	}
	return blame_registers(trial, &caller, blame);
}
