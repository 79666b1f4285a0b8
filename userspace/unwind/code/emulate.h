/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Symbolic execution of single instructions. Registers and stack slots hold values in terms of the
 * state in which the emulation started. Only what matters for unwinding is followed: copies, loads,
 * stores and arithmetic on SP.
 */
#ifndef UNWIND_CODE_EMULATE_H
#define UNWIND_CODE_EMULATE_H

#include "arch/arch.h"

#define MAX_EMULATED_SLOTS 24

/*
 * The bases of a value besides the registers. A pointer into a stack that cannot be expressed in
 * terms of the start gets a base of its own, so that slots can be addressed from it.
 */
enum {
	BASE_FIRST_ALIGNED = 0x40, /* SP was rounded down, so no constant offset leads here */
	BASE_FIRST_OPAQUE = 0x60, /* nothing is known of it */
	BASE_END_OPAQUE = 0xc0,
	BASE_CONSTANT = BASE_END_OPAQUE,
	BASE_IN_STACK, /* some address in the stack */
	BASE_DATA, /* the result of a computation or a load, and not a saved register */
};

/* A value in terms of the start: base + offset, or the word that was at that address. */
struct symbolic_value {
	u8 base; /* NO_REG if it may be anything */
	bool load;
	s32 offset;
};

struct emulated_slot {
	struct symbolic_value address;
	struct symbolic_value value;
};

/**
 * struct emulation - the state on one path through the code
 * @arch: the machine
 * @at_entry: it started at a function's entry, so SP is the only register that points into the
 *	frame, and only the caller's registers and stack addresses are worth a slot
 * @compared: the register with which the last instruction compared SP, or NO_REG
 * @nr_aligned: bases that have been given out from BASE_FIRST_ALIGNED on
 * @nr_opaque: and from BASE_FIRST_OPAQUE on
 * @nr_slots: entries in @slots
 * @alignment: the last time that an address was rounded down: from what, to which size and base
 * @spilled: registers whose first value may come back from a place that is not followed
 * @forgotten: bases of the stores that found no room
 * @forgotten_top: the highest offset among them
 * @regs: the registers, without the program counter
 * @slots: the words that have been stored
 */
struct emulation {
	const struct arch *arch;
	bool at_entry;
	u8 compared;
	u8 nr_aligned;
	u8 nr_opaque;
	u8 nr_slots;
	struct {
		struct symbolic_value from;
		s32 size;
		u8 base;
	} alignment;
	u64 spilled;
	u64 forgotten;
	s32 forgotten_top;
	struct symbolic_value regs[MAX_REGS];
	struct emulated_slot slots[MAX_EMULATED_SLOTS];
};

/* In the result of emulate_insn(), besides the bits of the registers. */
#define SLOTS_CHANGED BIT(63)

/* Each register holds its own first value. */
void emulate_start(struct emulation *state, const struct arch *arch, bool at_entry);

/* A call is emulated up to its return. Returns a bit for each register that may have changed. */
u64 emulate_insn(struct emulation *state, const struct insn *insn);

/* Use this instead for a conditional jump. Its condition may tell SP, as after a stack probe. */
u64 emulate_branch(struct emulation *state, const struct insn *insn, bool taken);

/* The word at @address. If that is not known, the result allows for @reg being restored. */
struct symbolic_value emulate_load(const struct emulation *state, struct symbolic_value address,
				   u8 reg);

/* Returns whether a slot changed. */
bool emulate_store(struct emulation *state, struct symbolic_value address,
		   struct symbolic_value value);

/* @value rounded down to a multiple of @size. It is known if the code has done the same. */
struct symbolic_value emulate_aligned(const struct emulation *state, struct symbolic_value value,
				      s64 size);

/* A new base, for an address of which nothing is known. */
struct symbolic_value emulate_new_base(struct emulation *state);

struct symbolic_value value_plus(struct symbolic_value value, s64 offset);

static inline struct symbolic_value value_of(u8 base, s32 offset)
{
	return (struct symbolic_value){ .base = base, .offset = offset };
}

/* Values such as BASE_DATA stand for many numbers, so they are equal to nothing. */
static inline bool value_is_exact(struct symbolic_value value)
{
	return value.base <= BASE_CONSTANT;
}

static inline bool value_equals(struct symbolic_value a, struct symbolic_value b)
{
	return a.base == b.base && a.offset == b.offset && a.load == b.load && value_is_exact(a);
}

static inline bool value_is_opaque(struct symbolic_value value)
{
	return value.base >= BASE_FIRST_OPAQUE && value.base < BASE_END_OPAQUE;
}

/* Is it the first value of @reg, plus any constant? */
static inline bool value_is_based_on(struct symbolic_value value, u8 reg)
{
	return value.base == reg && !value.load;
}

static inline bool pushes_link_register(const struct arch *arch, const struct insn *insn)
{
	return insn->sp_change < 0 && insn->list.regs & BIT(arch->return_column);
}

#endif
