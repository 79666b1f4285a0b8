// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "unwind/code/emulate.h"

#define MAX_OFFSET (1 << 30)

static const struct symbolic_value unknown = { .base = NO_REG };
static const struct symbolic_value data = { .base = BASE_DATA };
static const struct symbolic_value in_stack = { .base = BASE_IN_STACK };

void emulate_start(struct emulation *state, const struct arch *arch, bool at_entry)
{
	*state = (struct emulation){ .arch = arch, .at_entry = at_entry, .compared = NO_REG };
	for (u8 reg = 0; reg < MAX_REGS; reg++)
		state->regs[reg].base = reg;
}

struct symbolic_value value_plus(struct symbolic_value value, s64 offset)
{
	if (!offset || !value_is_exact(value))
		return value;
	if (value.load)
		return data;
	if (llabs(value.offset + offset) > MAX_OFFSET)
		return unknown;
	value.offset += offset;
	return value;
}

static bool has_own_base(struct symbolic_value value)
{
	return value.base >= BASE_FIRST_ALIGNED && value.base < BASE_END_OPAQUE;
}

static bool points_into_stack(const struct emulation *state, struct symbolic_value value)
{
	return value_is_based_on(value, state->arch->sp) || value.base == BASE_IN_STACK ||
	       (has_own_base(value) && !value.load);
}

static void remove_slot(struct emulation *state, unsigned int index)
{
	memmove(&state->slots[index], &state->slots[index + 1],
		(--state->nr_slots - index) * sizeof(*state->slots));
}

/* Bases are used again in turn, so whatever still refers to this one is forgotten. */
static struct symbolic_value reuse_base(struct emulation *state, u8 base)
{
	for (u8 reg = 0; reg < state->arch->nr_regs; reg++)
		if (state->regs[reg].base == base)
			state->regs[reg] = unknown;
	for (unsigned int i = state->nr_slots; i--;) {
		if (state->slots[i].value.base == base)
			state->slots[i].value = unknown;
		if (state->slots[i].address.base == base) {
			state->spilled = UINT64_MAX;
			remove_slot(state, i);
		}
	}
	return value_of(base, 0);
}

struct symbolic_value emulate_new_base(struct emulation *state)
{
	return reuse_base(state, BASE_FIRST_OPAQUE + state->nr_opaque++ %
							     (BASE_END_OPAQUE - BASE_FIRST_OPAQUE));
}

static struct symbolic_value align(struct emulation *state, struct symbolic_value value, s32 size)
{
	if (!points_into_stack(state, value))
		return value.base == NO_REG ? unknown : data;
	/* By the ABI, such a rounding may always subtract the same amount. */
	if (size <= state->arch->stack_alignment)
		return emulate_new_base(state);
	state->alignment.from = value;
	state->alignment.size = size;
	state->alignment.base =
		BASE_FIRST_ALIGNED + state->nr_aligned++ % (BASE_FIRST_OPAQUE - BASE_FIRST_ALIGNED);
	return reuse_base(state, state->alignment.base);
}

/* By the ABI the caller's SP is aligned, so what lies between two aligned words does not matter. */
static s32 aligned_offset(const struct arch *arch, struct symbolic_value value)
{
	return (value.offset - arch->call_push_size) & -(s32)arch->stack_alignment;
}

struct symbolic_value emulate_aligned(const struct emulation *state, struct symbolic_value value,
				      s64 size)
{
	const struct arch *arch = state->arch;

	if (!size || size != state->alignment.size || !value_is_based_on(value, arch->sp) ||
	    !value_is_based_on(state->alignment.from, arch->sp) ||
	    aligned_offset(arch, value) != aligned_offset(arch, state->alignment.from))
		return unknown;
	return value_of(state->alignment.base, 0);
}

/* The index of the slot, or the number of slots. */
static unsigned int find_slot(const struct emulation *state, struct symbolic_value address)
{
	unsigned int index = 0;

	while (index < state->nr_slots && !value_equals(state->slots[index].address, address))
		index++;
	return index;
}

static bool is_address(struct symbolic_value value)
{
	return value.base < BASE_CONSTANT && !value.load;
}

static struct symbolic_value fill(const struct emulation *state, u8 reg)
{
	return state->spilled & BIT(reg) ? unknown : data;
}

struct symbolic_value emulate_load(const struct emulation *state, struct symbolic_value address,
				   u8 reg)
{
	unsigned int index = find_slot(state, address);

	if (index < state->nr_slots)
		return state->slots[index].value;
	/* It may be a known slot under another name. */
	if (address.base == NO_REG || address.base == BASE_IN_STACK || value_is_opaque(address))
		return unknown;
	/* A function that has saved its link register uses it like any other, and may store it. */
	if (!is_address(address) || has_own_base(address) ||
	    (state->spilled & BIT(reg) &&
	     (reg != state->arch->return_column || address.base != state->arch->sp)))
		return fill(state, reg);
	if (state->forgotten & BIT(address.base) && address.offset <= state->forgotten_top)
		return unknown;
	address.load = true;
	return address;
}

static void spill(struct emulation *state, struct symbolic_value value)
{
	if (points_into_stack(state, value))
		/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): SP is a register */
		state->spilled |= BIT(state->arch->sp);
	else if (value.base < MAX_REGS && !value.load && !value.offset)
		state->spilled |= BIT(value.base);
}

static bool is_callers_register(const struct emulation *state, struct symbolic_value value)
{
	const struct arch *arch = state->arch;

	return value.base < MAX_REGS && !value.load && !value.offset &&
	       ((arch->callee_saved | BIT(arch->return_column)) & BIT(value.base));
}

/* Makes room for a register of the caller by dropping the latest value that is none. */
static bool evict(struct emulation *state, struct symbolic_value value)
{
	for (unsigned int i = state->nr_slots; i-- && is_callers_register(state, value);) {
		if (!is_callers_register(state, state->slots[i].value)) {
			spill(state, state->slots[i].value);
			remove_slot(state, i);
			return true;
		}
	}
	return false;
}

static bool store_in_frame(struct emulation *state, struct symbolic_value address,
			   struct symbolic_value value)
{
	bool wanted = is_callers_register(state, value) || points_into_stack(state, value) ||
		      value.base == NO_REG;
	unsigned int index = find_slot(state, address);
	bool replaces = index < state->nr_slots;

	if (replaces)
		remove_slot(state, index);
	if (!wanted)
		return replaces;
	if (!points_into_stack(state, address))
		spill(state, value);
	if (!is_address(address) ||
	    (state->nr_slots == MAX_EMULATED_SLOTS && !evict(state, value))) {
		spill(state, value);
		return replaces;
	}
	state->slots[state->nr_slots++] = (struct emulated_slot){ address, value };
	return true;
}

bool emulate_store(struct emulation *state, struct symbolic_value address,
		   struct symbolic_value value)
{
	unsigned int index;

	if (state->at_entry)
		return store_in_frame(state, address, value);
	/* Any two registers may point to the same word, so it may be loaded by another address. */
	spill(state, value);
	if (!is_address(address))
		return false;
	index = find_slot(state, address);
	if (index == MAX_EMULATED_SLOTS) {
		state->forgotten |= address.base < MAX_REGS ? BIT(address.base) : 0;
		state->forgotten_top = max(state->forgotten_top, address.offset);
		return false;
	}
	state->slots[index] = (struct emulated_slot){ address, value };
	state->nr_slots = max(state->nr_slots, (u8)(index + 1));
	return true;
}

/* The value in the slot at @address, if there is one. */
static struct symbolic_value slot_value(const struct emulation *state,
					struct symbolic_value address)
{
	unsigned int index = find_slot(state, address);

	return index < state->nr_slots ? state->slots[index].value : unknown;
}

static bool is_frame_base(const struct emulation *state, u8 reg)
{
	const struct arch *arch = state->arch;
	struct symbolic_value record = value_plus(state->regs[reg], arch->record.caller_fp);

	return reg == arch->sp ||
	       (reg == arch->fp && value_equals(slot_value(state, record), value_of(reg, 0)));
}

static bool execute_store(struct emulation *state, const struct insn_move *move)
{
	struct symbolic_value *base = &state->regs[move->base], address;
	struct symbolic_value value = move->reg == NO_REG ? data : state->regs[move->reg];

	/* Code that moves to another stack saves SP there first. */
	if (move->reg == state->arch->sp && !is_address(*base))
		*base = emulate_new_base(state);
	address = value_plus(*base, move->offset);
	/* A pointer to an array may run into the saved registers on a path that is never taken. */
	if (state->at_entry && !is_callers_register(state, value) &&
	    !is_frame_base(state, move->base) &&
	    (!points_into_stack(state, value) ||
	     is_callers_register(state, slot_value(state, address))))
		return false;
	return emulate_store(state, address, value);
}

static struct symbolic_value sum(const struct emulation *state, const struct insn_move *move)
{
	struct symbolic_value base = state->regs[move->base];
	struct symbolic_value index = move->index == NO_REG ? data : state->regs[move->index];
	bool adds = move->kind == MOVE_ADD;

	if (index.base == BASE_CONSTANT)
		return value_plus(base, move->offset + (adds ? 1 : -1) * (s64)index.offset);
	if (base.base == BASE_CONSTANT && adds)
		return value_plus(index, (s64)move->offset + base.offset);
	if (points_into_stack(state, base) || points_into_stack(state, index))
		return in_stack;
	return base.base == NO_REG ? unknown : data;
}

/* The new value of @move->reg. */
static struct symbolic_value result_of(struct emulation *state, const struct insn_move *move)
{
	struct symbolic_value *base = &state->regs[move->base];

	switch (move->kind) {
	case MOVE_COPY:
		if (move->reg == state->arch->sp && !is_address(*base) && state->at_entry)
			*base = emulate_new_base(state);
		return value_plus(*base, move->offset);
	case MOVE_LOAD:
		return emulate_load(state, value_plus(*base, move->offset), move->reg);
	case MOVE_FILL:
		return fill(state, move->reg);
	case MOVE_CONSTANT:
		return value_of(BASE_CONSTANT, move->offset);
	case MOVE_UPPER_HALF:
		if (base->base != BASE_CONSTANT || base->offset < 0)
			return data;
		return value_of(BASE_CONSTANT, move->offset + (u16)base->offset);
	case MOVE_ALIGN:
		return align(state, *base, move->offset);
	default:
		return sum(state, move);
	}
}

static void set_all(struct emulation *state, u64 regs, struct symbolic_value value)
{
	for (; regs; regs &= regs - 1)
		state->regs[__builtin_ctzll(regs)] = value;
}

static u64 execute_call(struct emulation *state)
{
	const struct arch *arch = state->arch;
	u64 scratch = (BIT(arch->pc) - 1) & ~(arch->callee_saved | BIT(arch->sp)),
	    changed = scratch;
	struct symbolic_value sp = state->regs[arch->sp];

	if (arch->lr < MAX_REGS)
		state->regs[arch->lr] = data;
	for (; scratch; scratch &= scratch - 1) {
		struct symbolic_value *value = &state->regs[__builtin_ctzll(scratch)];

		/* A helper in assembly may keep more registers than the ABI demands. */
		if (is_callers_register(state, *value) || points_into_stack(state, *value))
			spill(state, *value);
		*value = data;
	}
	for (unsigned int i = state->nr_slots; i-- && state->at_entry;) {
		if (state->slots[i].address.base == sp.base &&
		    state->slots[i].address.offset < sp.offset) {
			remove_slot(state, i);
			changed |= SLOTS_CHANGED;
		}
	}
	return changed;
}

/* @base is the value that the list's base register had before the instruction. */
static u64 execute_list(struct emulation *state, const struct insn_list *list,
			struct symbolic_value base)
{
	s32 offset = list->offset;
	u64 changed = 0;

	for (u32 left = list->regs; left; left &= left - 1, offset += state->arch->word_size) {
		const struct insn_move store =
			insn_move(MOVE_STORE, __builtin_ctz(left), list->base, offset);

		if (list->load)
			state->regs[store.reg] =
				emulate_load(state, value_plus(base, offset), store.reg);
		else if (execute_store(state, &store))
			changed = SLOTS_CHANGED;
	}
	return changed;
}

u64 emulate_insn(struct emulation *state, const struct insn *insn)
{
	const struct arch *arch = state->arch;
	struct symbolic_value results[ARRAY_SIZE(insn->moves)], sp = state->regs[arch->sp];
	const struct symbolic_value list_base = state->regs[insn->list.base];
	u64 changed = insn->authenticates ? 0 : insn->written;
	unsigned int has_result = 0;

	state->compared = NO_REG;
	if (insn->kind == INSN_CALL)
		return execute_call(state);
	if (insn->kind == INSN_SYSCALL)
		changed |= BIT(arch->syscall_result);
	for (size_t i = 0; i < ARRAY_SIZE(insn->moves); i++) {
		const struct insn_move *move = &insn->moves[i];

		if (move->kind == MOVE_STORE) {
			changed |= execute_store(state, move) ? SLOTS_CHANGED : 0;
		} else if (move->kind == MOVE_SPILL) {
			spill(state, state->regs[move->reg]);
		} else if (move->kind == MOVE_COMPARE) {
			state->compared = move->reg;
		} else if (move->kind != MOVE_NONE) {
			results[i] = result_of(state, move);
			has_result |= BIT(i);
		}
	}
	if (!insn->list.load)
		changed |= execute_list(state, &insn->list, list_base);
	set_all(state, changed & ~SLOTS_CHANGED, data);
	if (insn->list.load)
		execute_list(state, &insn->list, list_base);
	if (insn->sp_change)
		state->regs[arch->sp] = value_plus(sp, insn->sp_change);
	for (size_t i = 0; i < ARRAY_SIZE(insn->moves); i++)
		if (has_result & BIT(i))
			state->regs[insn->moves[i].reg] = results[i];
	if (state->at_entry && (changed & BIT(arch->sp)) && !is_address(state->regs[arch->sp]))
		state->regs[arch->sp] = emulate_new_base(state);
	return changed;
}

u64 emulate_branch(struct emulation *state, const struct insn *insn, bool taken)
{
	u8 sp = state->arch->sp, compared = state->compared;
	u64 changed = emulate_insn(state, insn);

	if (compared == NO_REG ||
	    insn->condition != (taken ? CONDITION_EQUAL : CONDITION_NOT_EQUAL) ||
	    !is_address(state->regs[compared]) ||
	    (state->at_entry && !points_into_stack(state, state->regs[compared])))
		return changed;
	state->regs[sp] = state->regs[compared];
	return changed | BIT(sp);
}
