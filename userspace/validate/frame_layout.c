// SPDX-License-Identifier: GPL-2.0-only
#include "validate/frame_layout.h"

static const struct symbolic_value nowhere = { .base = NO_REG };

static u64 entry_sp(const struct rule_check *check)
{
	return check->truth->value[check->arch->sp] - check->arch->call_push_size;
}

/* Expresses @value by one of the registers in @usable, and prefers SP and the frame pointer. */
static struct symbolic_value by_register(const struct rule_check *check,
					 struct symbolic_value value, u64 usable)
{
	const struct arch *arch = check->arch;
	const u64 groups[] = { BIT(arch->sp), BIT(arch->fp), arch->callee_saved,
			       BIT(arch->pc) - 1 };

	for (size_t i = 0; i < ARRAY_SIZE(groups) && !value.load && value_is_exact(value); i++) {
		for (u64 left = groups[i] & usable & check->regs->valid; left; left &= left - 1) {
			u8 reg = __builtin_ctzll(left);

			if (value_is_based_on(check->state->regs[reg], value.base))
				return value_of(reg, value.offset - check->state->regs[reg].offset);
		}
	}
	return nowhere;
}

static bool address_of(const struct rule_check *check, struct symbolic_value value, u64 *address)
{
	if (value_is_based_on(value, check->arch->sp)) {
		*address = entry_sp(check) + value.offset;
		return true;
	}
	value = by_register(check, value, UINT64_MAX);
	if (value.base == NO_REG)
		return false;
	*address = check->regs->value[value.base] + value.offset;
	return true;
}

static bool slot_holds(const struct rule_check *check, const struct emulated_slot *slot, u64 value,
		       u64 mask)
{
	u64 address, word;

	return address_of(check, slot->address, &address) &&
	       memory_word(check->memory, address, &word) && (word & ~mask) == value;
}

bool frame_layout_is_known(const struct rule_check *check)
{
	u8 sp = check->arch->sp;
	u64 address;

	return check->state && frame_regs_has(check->truth, sp) &&
	       address_of(check, check->state->regs[sp], &address) &&
	       address == check->regs->value[sp];
}

static bool find_cfa_in_registers(const struct rule_check *check, u64 usable, struct blame *blame)
{
	const struct arch *arch = check->arch;
	struct symbolic_value cfa =
		by_register(check, value_of(arch->sp, arch->call_push_size), usable);

	if (cfa.base == NO_REG ||
	    check->regs->value[cfa.base] + cfa.offset != check->truth->value[arch->sp])
		return false;
	blame->truth = cfa;
	return true;
}

static bool find_cfa_in_slots(const struct rule_check *check, u64 usable, struct blame *blame)
{
	for (unsigned int i = 0; i < check->state->nr_slots; i++) {
		const struct emulated_slot *slot = &check->state->slots[i];
		struct symbolic_value place = by_register(check, slot->address, usable);

		if (!value_is_based_on(slot->value, check->arch->sp) || place.base == NO_REG ||
		    !slot_holds(check, slot, entry_sp(check) + slot->value.offset, 0))
			continue;
		blame->truth = (struct symbolic_value){ place.base, true, place.offset };
		blame->truth_addend = check->arch->call_push_size - slot->value.offset;
		return true;
	}
	return false;
}

void frame_layout_find_cfa(const struct rule_check *check, u8 preferred, struct blame *blame)
{
	u64 preserved = check->arch->callee_saved | BIT(check->arch->sp);

	if (!find_cfa_in_registers(check, BIT(preferred), blame) &&
	    !find_cfa_in_registers(check, preserved, blame) &&
	    !find_cfa_in_slots(check, preserved, blame) &&
	    (blame->cause == CAUSE_NOT_EVALUABLE ||
	     !find_cfa_in_registers(check, UINT64_MAX, blame)))
		blame->truth = nowhere;
}

static struct symbolic_value find_slot(const struct rule_check *check, u8 reg, u64 value, u64 mask)
{
	const struct arch *arch = check->arch;

	for (unsigned int i = 0; i < check->state->nr_slots; i++) {
		const struct emulated_slot *slot = &check->state->slots[i];
		struct symbolic_value place;

		if (!value_equals(slot->value, value_of(reg, 0)) ||
		    !slot_holds(check, slot, value, mask))
			continue;
		if (value_is_based_on(slot->address, arch->sp))
			place = value_of(RULE_BASE_CFA,
					 slot->address.offset - arch->call_push_size);
		else
			place = by_register(check, slot->address, UINT64_MAX);
		place.load = true;
		return place;
	}
	return nowhere;
}

struct symbolic_value frame_layout_find(const struct rule_check *check, u8 reg, u64 value, u64 mask)
{
	struct symbolic_value place = find_slot(check, reg, value, mask);

	if (place.base != NO_REG)
		return place;
	place = by_register(check, value_of(reg, 0), BIT(reg));
	if (place.base == NO_REG)
		place = by_register(check, value_of(reg, 0), UINT64_MAX);
	if (place.base == NO_REG || place.offset ||
	    (check->regs->value[place.base] & ~mask) != value)
		return nowhere;
	return place;
}

static bool is_in_a_slot(const struct rule_check *check, u8 reg)
{
	u64 value = check->truth->value[reg];

	return find_slot(check, reg, value, 0).base != NO_REG;
}

bool frame_layout_excludes_slot(const struct rule_check *check, u8 reg, u64 address)
{
	if (check->state->spilled & BIT(reg))
		return false;
	for (unsigned int i = 0; i < check->state->nr_slots; i++) {
		const struct emulated_slot *slot = &check->state->slots[i];
		u64 known;

		if (slot->value.base != NO_REG && !value_equals(slot->value, value_of(reg, 0)))
			continue;
		if (!address_of(check, slot->address, &known) || known == address)
			return false;
	}
	return is_in_a_slot(check, reg) ||
	       (!check->has_called && value_equals(check->state->regs[reg], value_of(reg, 0)));
}

bool frame_layout_excludes_register(const struct rule_check *check, u8 reg, u8 holder)
{
	struct symbolic_value held = check->state->regs[holder];

	return held.base != NO_REG && !value_equals(held, value_of(reg, 0)) &&
	       is_in_a_slot(check, reg);
}
