// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "validate/static/frame.h"

static const struct symbolic_value unknown = { .base = NO_REG };

static struct symbolic_value callers_sp(const struct arch *arch)
{
	return value_of(arch->sp, arch->call_push_size);
}

void frame_at_entry(struct emulation *state, const struct arch *arch)
{
	emulate_start(state, arch, true);
	if (arch->call_push_size)
		emulate_store(state, value_of(arch->sp, 0), value_of(arch->return_column, 0));
}

struct rule_value rule_of_register(const struct rule *rule, u8 reg)
{
	const struct rule_value *saved = rule_find_register(rule, reg);

	return saved ? *saved : (struct rule_value){ .reg = reg, .base = reg };
}

static bool is_constant(const struct rule_op *op, s64 *value)
{
	bool is_literal = op->code >= DW_OP_lit0 && op->code <= DW_OP_lit31;

	*value = is_literal ? op->code - DW_OP_lit0 : (s64)op->operand;
	return (is_literal || (op->code >= DW_OP_const1u && op->code <= DW_OP_consts)) &&
	       *value == (s32)*value;
}

static struct symbolic_value combine(const struct emulation *state, struct symbolic_value value,
				     u8 code, s64 constant)
{
	if (code == DW_OP_plus || code == DW_OP_minus)
		return value_plus(value, code == DW_OP_plus ? constant : -constant);
	return code == DW_OP_and ? emulate_aligned(state, value, -constant) : unknown;
}

/* Only chains of loads and operations with a constant, which is what realigning SP takes. */
static struct symbolic_value evaluate_expression(const struct emulation *state,
						 const struct rule_value *how,
						 struct symbolic_value cfa)
{
	const struct rule_op *end = how->ops + how->nr_ops;
	struct symbolic_value value = unknown;
	s64 constant;

	for (const struct rule_op *op = how->ops; op < end; op++) {
		if (op->code == DW_OP_call_frame_cfa)
			value = cfa;
		else if (op->code >= DW_OP_breg0 && op->code < DW_OP_breg0 + state->arch->pc)
			value = value_plus(state->regs[op->code - DW_OP_breg0], (s32)op->operand);
		else if (op->code == DW_OP_plus_uconst)
			value = value_plus(value, (s32)op->operand);
		else if (op->code == DW_OP_deref)
			value = emulate_load(state, value, state->arch->sp);
		else if (op + 1 < end && is_constant(op, &constant))
			value = combine(state, value, (++op)->code, constant);
		else
			return unknown;
	}
	return value;
}

static struct symbolic_value evaluate(const struct emulation *state, const struct rule_value *how,
				      struct symbolic_value cfa, u8 reg)
{
	struct symbolic_value value;

	if (how->base == RULE_BASE_EXPRESSION)
		value = evaluate_expression(state, how, cfa);
	else if (how->base == RULE_BASE_CFA)
		value = value_plus(cfa, how->offset);
	else if (how->base < state->arch->pc)
		value = value_plus(state->regs[how->base], how->offset);
	else
		return unknown;
	return how->load ? emulate_load(state, value, reg) : value;
}

/* Is the caller's @reg in a slot whose distance from the CFA is not known, but may be constant? */
static bool is_in_opaque_slot(const struct emulation *state, u8 reg)
{
	for (unsigned int i = 0; i < state->nr_slots; i++)
		if (value_is_opaque(state->slots[i].address) &&
		    value_equals(state->slots[i].value, value_of(reg, 0)))
			return true;
	return false;
}

static void compare_register(const struct emulation *state, const struct rule_value *how,
			     struct symbolic_value cfa, u8 reg, struct frame_comparison *comparison)
{
	u8 column = reg == state->arch->pc ? state->arch->return_column : reg;
	u64 bit = BIT(reg);
	struct symbolic_value value = evaluate(state, how, cfa, column);

	if (value_equals(value, value_of(column, 0)))
		return;
	if (value.base == NO_REG || (how->load && is_in_opaque_slot(state, column)))
		comparison->unknown |= bit;
	else
		comparison->wrong |= bit;
}

static bool compare_sp(const struct emulation *state, struct symbolic_value sp,
		       struct frame_comparison *comparison)
{
	u64 bit = BIT(state->arch->sp);

	if (value_equals(sp, callers_sp(state->arch)))
		return true;
	if (sp.base == NO_REG || sp.base == BASE_IN_STACK || value_is_opaque(sp) ||
	    ((sp.base == BASE_DATA || sp.load) && (state->spilled & bit)))
		comparison->unknown = bit;
	else
		comparison->wrong = bit;
	return false;
}

static void compare_unchanged(const struct emulation *state, u64 regs,
			      struct frame_comparison *comparison)
{
	for (; regs; regs &= regs - 1) {
		u8 reg = __builtin_ctzll(regs);

		if (state->regs[reg].base == NO_REG)
			comparison->unknown |= BIT(reg);
		else if (!value_equals(state->regs[reg], value_of(reg, 0)))
			comparison->wrong |= BIT(reg);
	}
}

/* @value as an offset from @first, SP, the frame pointer or another register, in that order. */
static struct symbolic_value by_register(const struct emulation *state, struct symbolic_value value,
					 u8 first)
{
	const struct arch *arch = state->arch;
	const u8 preferred[] = { first, arch->sp, arch->fp };

	for (int i = -(int)ARRAY_SIZE(preferred); i < arch->pc; i++) {
		u8 reg = i < 0 ? preferred[i + ARRAY_SIZE(preferred)] : i;

		if (reg < arch->pc && value_is_based_on(state->regs[reg], value.base))
			return value_of(reg, value.offset - state->regs[reg].offset);
	}
	return unknown;
}

static struct symbolic_value slot_location(const struct emulation *state,
					   struct symbolic_value address)
{
	const struct arch *arch = state->arch;
	struct symbolic_value place = by_register(state, address, NO_REG);

	if (address.base == arch->sp)
		place = value_of(RULE_BASE_CFA, address.offset - arch->call_push_size);
	place.load = place.base != NO_REG;
	return place;
}

/* Where the caller's @reg is: best in a slot that has not been popped, next best in @reg. */
static struct symbolic_value locate(const struct emulation *state, u8 reg)
{
	struct symbolic_value wanted = value_of(reg, 0), sp = state->regs[state->arch->sp];
	bool in_place = reg < state->arch->pc && value_equals(state->regs[reg], wanted);

	for (unsigned int i = 0; i < state->nr_slots; i++) {
		struct symbolic_value address = state->slots[i].address;

		if (value_equals(state->slots[i].value, wanted) &&
		    !(in_place && address.base == sp.base && address.offset < sp.offset))
			return slot_location(state, address);
	}
	if (in_place)
		return wanted;
	for (u8 other = 0; other < state->arch->pc; other++)
		if (value_equals(state->regs[other], wanted))
			return value_of(other, 0);
	return unknown;
}

u64 frame_destroyed(const struct emulation *state, const struct rule *rule, u64 regs)
{
	u64 destroyed = 0;

	for (regs &= state->arch->callee_saved & ~state->spilled; regs; regs &= regs - 1) {
		u8 reg = __builtin_ctzll(regs);

		if (value_equals(rule_as_value(rule_of_register(rule, reg)), value_of(reg, 0)) &&
		    locate(state, reg).base == NO_REG && !is_in_opaque_slot(state, reg))
			destroyed |= BIT(reg);
	}
	return destroyed;
}

struct frame_comparison frame_compare(const struct emulation *state, const struct rule *rule,
				      u64 described)
{
	const struct arch *arch = state->arch;
	struct symbolic_value cfa = evaluate(state, &rule->cfa, unknown, arch->sp);
	struct rule_value sp = rule_of_register(rule, arch->sp);
	struct frame_comparison comparison = {};

	if (rule_is_root(rule))
		return (struct frame_comparison){ .wrong = BIT(arch->pc) };
	if (!compare_sp(state, sp.base == arch->sp ? cfa : evaluate(state, &sp, cfa, arch->sp),
			&comparison))
		return comparison;
	compare_register(state, &rule->return_address, cfa, arch->pc, &comparison);
	for (const struct rule_value *how = rule->saved; how < rule->saved + rule->nr_saved;
	     how++) {
		u64 bit = BIT(how->reg);

		if ((described & bit) && how->base != RULE_BASE_UNDEFINED)
			compare_register(state, how, cfa, how->reg, &comparison);
		described &= ~bit;
	}
	compare_unchanged(state, described, &comparison);
	return comparison;
}

bool frame_is_entry_rule(const struct arch *arch, const struct rule *rule)
{
	return value_equals(rule_as_value(rule->cfa), callers_sp(arch)) && !rule_is_root(rule);
}

struct frame_comparison frame_compare_exit(const struct emulation *state, u64 described)
{
	const struct arch *arch = state->arch;
	const struct rule_value return_address = { .base = arch->call_push_size ? arch->sp :
										  arch->lr,
						   .load = arch->call_push_size };
	struct frame_comparison comparison = {};

	if (!compare_sp(state, value_plus(state->regs[arch->sp], arch->call_push_size),
			&comparison))
		return comparison;
	compare_register(state, &return_address, unknown, arch->pc, &comparison);
	compare_unchanged(state, described, &comparison);
	return comparison;
}

bool frame_is_on_other_stack(const struct emulation *state, const struct rule *rule)
{
	const struct arch *arch = state->arch;
	u8 reg = rule->cfa.base;
	struct symbolic_value base = state->regs[reg % MAX_REGS];

	/* A frame pointer that has been restored points to the caller's frame. */
	if (reg >= arch->pc || rule->cfa.load || value_is_based_on(base, arch->sp) ||
	    (value_is_based_on(base, reg) && (arch->callee_saved & BIT(reg))))
		return false;
	return base.base == BASE_DATA || base.base < MAX_REGS;
}

static u64 inputs_of(const struct rule_value *how)
{
	if (how->base == RULE_BASE_EXPRESSION)
		return UINT64_MAX;
	return how->base < MAX_REGS ? BIT(how->base) : 0;
}

u64 frame_inputs(const struct arch *arch, const struct rule *rule)
{
	u64 inputs = SLOTS_CHANGED | inputs_of(&rule->cfa) | inputs_of(&rule->return_address);
	u64 unchanged = arch->callee_saved;

	for (unsigned int i = 0; i < rule->nr_saved; i++) {
		inputs |= inputs_of(&rule->saved[i]);
		unchanged &= ~BIT(rule->saved[i].reg);
	}
	return inputs | unchanged;
}

/* Makes @how yield @value. */
static bool assume(struct emulation *state, const struct rule_value *how, struct symbolic_value cfa,
		   struct symbolic_value value)
{
	struct symbolic_value *base = how->base < state->arch->pc ? &state->regs[how->base] : &cfa;

	if (how->base == RULE_BASE_EXPRESSION)
		return false;
	if (how->base == RULE_BASE_UNDEFINED)
		return true;
	if (!how->load) {
		*base = value_plus(value, -(s64)how->offset);
		return true;
	}
	if (!value_is_based_on(*base, state->arch->sp) && !value_is_opaque(*base))
		*base = emulate_new_base(state);
	emulate_store(state, value_plus(*base, how->offset), value);
	return true;
}

bool frame_from_rule(struct emulation *state, const struct arch *arch, const struct rule *rule)
{
	struct rule_value sp = rule_of_register(rule, arch->sp);
	struct symbolic_value cfa = callers_sp(arch);

	if (rule_is_root(rule) || (sp.base != arch->sp && (sp.base != RULE_BASE_CFA || sp.load)))
		return false;
	cfa = value_plus(cfa, -(s64)sp.offset);
	emulate_start(state, arch, true);
	for (u8 reg = 0; reg < arch->pc; reg++)
		if (!(arch->callee_saved & BIT(reg)) || rule_of_register(rule, reg).base != reg)
			state->regs[reg] = unknown;
	state->regs[arch->sp] = emulate_new_base(state);
	if (!assume(state, &rule->cfa, unknown, cfa) ||
	    !assume(state, &rule->return_address, cfa, value_of(arch->return_column, 0)))
		return false;
	for (const struct rule_value *how = rule->saved; how < rule->saved + rule->nr_saved; how++)
		if ((arch->callee_saved & BIT(how->reg)) &&
		    !assume(state, how, cfa, value_of(how->reg, 0)))
			return false;
	return true;
}

static void blame_cfa(const struct emulation *state, const struct rule *rule, struct blame *blame)
{
	const struct arch *arch = state->arch;
	u64 lasting = arch->callee_saved | BIT(arch->sp);
	u8 base = rule->cfa.base;

	blame->cause = CAUSE_CFA;
	blame->by_rule = rule_as_value(rule->cfa);
	blame->truth = by_register(state, callers_sp(arch), base);
	if (base < arch->pc && base != arch->sp) {
		blame->reg = base;
		if (!rule->cfa.load && blame->truth.base != base)
			blame->cause = CAUSE_SCRATCH;
	}
	/* A slot lasts longer than a scratch register. */
	if (blame->truth.base != NO_REG && (lasting & BIT(blame->truth.base)))
		return;
	for (unsigned int i = 0; i < state->nr_slots; i++) {
		const struct emulated_slot *slot = &state->slots[i];
		struct symbolic_value place = by_register(state, slot->address, NO_REG);

		if (!value_is_based_on(slot->value, arch->sp) || place.base == NO_REG)
			continue;
		blame->truth = place;
		blame->truth.load = true;
		blame->truth_addend = arch->call_push_size - slot->value.offset;
		return;
	}
}

struct blame frame_blame(const struct emulation *state, const struct rule *rule, u8 reg)
{
	const struct arch *arch = state->arch;
	struct blame blame = { .origin = rule->origin, .cause = CAUSE_REGISTER, .reg = reg };

	if (reg == arch->sp) {
		blame_cfa(state, rule, &blame);
		return blame;
	}
	if (reg == arch->pc) {
		blame.reg = arch->return_column;
		blame.cause = rule_is_root(rule) ? CAUSE_FALSE_ROOT : CAUSE_RETURN_RULE;
	}
	blame.by_rule =
		rule_as_value(reg == arch->pc ? rule->return_address : rule_of_register(rule, reg));
	blame.truth = locate(state, blame.reg);
	return blame;
}

struct blame frame_blame_scratch_in_call(const struct emulation *state, const struct rule *rule)
{
	struct emulation in_callee = *state;
	struct blame blame;

	in_callee.regs[rule->cfa.base] = unknown;
	blame = frame_blame(&in_callee, rule, state->arch->sp);
	blame.cause = CAUSE_NOT_EVALUABLE;
	blame.fault = FAULT_NO_REGISTER;
	return blame;
}
