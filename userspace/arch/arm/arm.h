/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this directory share. Registers have their DWARF numbers. */
#ifndef ARCH_ARM_ARM_H
#define ARCH_ARM_ARM_H

#include "arch/arch.h"
#include "arch/bit_field.h"

#define THUMB_FP 7
#define ARM_FP 11
#define SP 13
#define LR 14
#define PC 15
#define NR_REGS 16
#define WORD_SIZE 4

#define CONDITION_ALWAYS 14

/* a32.c, thumb.c and instruction_set.c */
bool arm_decode(const u8 *code, size_t size, u64 address, struct insn *insn);
bool arm_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn);
bool thumb_decode(const u8 *code, size_t size, u64 address, struct insn *insn);
bool thumb_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn);
bool arm_looks_like_thumb(const u8 *text, size_t size, size_t offset);

/* effects.c: each adds an effect to @insn. One that writes PC makes it a jump or a return. */
void arm_write(struct insn *insn, u8 reg);
void arm_add_immediate(struct insn *insn, u8 to, u8 from, s32 value);
void arm_add_register(struct insn *insn, bool subtracts, u8 to, u8 from, u8 index);
void arm_set_constant(struct insn *insn, u8 to, s32 value);
void arm_set_upper_half(struct insn *insn, u8 to, u32 half);
void arm_clear_bits(struct insn *insn, u8 to, u8 from, u32 bits);
void arm_branch(struct insn *insn, enum insn_kind kind, u64 target);
void arm_write_back(struct insn *insn, u8 base, s32 amount);

/* A load or store of one word, as &insn.moves[@index]. */
void arm_transfer(struct insn *insn, int index, bool load, u8 reg, u8 base, s32 offset);

/* ldm and stm. The lowest of @regs is at @offset from @base. */
void arm_transfer_list(struct insn *insn, bool load, u16 regs, u8 base, s32 offset);

/* VFP and other coprocessors, which both instruction sets encode alike. */
void arm_decode_coprocessor(u32 word, struct insn *insn);

/* Turns @insn into what is known of it if it runs only under @condition. */
void arm_make_conditional(struct insn *insn, u8 condition);

static inline u32 rotate_right(u32 value, unsigned int bits)
{
	return value >> bits | value << (32 - bits) % 32;
}

/* The immediate of a data-processing instruction in ARM code. */
static inline u32 arm_immediate(u32 word)
{
	return rotate_right(field(word, 0, 8), 2 * field(word, 8, 4));
}

extern const struct arch_plt arm_plt;
extern const struct arch_libc arm_libc;
extern const struct arch_kernel arm_kernel;
extern const struct arch_probes arm_probes;

#endif
