// SPDX-License-Identifier: GPL-2.0-only
/*
 * The Thumb instruction set, in the groups of the architecture manual's chapter A6. A 32-bit
 * instruction is held with its first half in the upper bits.
 *
 * No instruction shows by itself that an IT instruction has made it conditional, so IT and the up
 * to four instructions of its block are decoded as one.
 */
#include "arch/arm/arm.h"

#define HALF_SIZE 2
#define PC_AHEAD 4
#define FIRST_WIDE 0xe800

enum operation {
	OP_AND = 0,
	OP_BIC = 1,
	OP_ORR = 2,
	OP_ADD = 8,
	OP_SUB = 13,
};

static void decode_narrow_arithmetic(u16 half, struct insn *insn)
{
	u8 to = field(half, 0, 3), from = field(half, 3, 3), both = field(half, 8, 3);
	s32 small = (s32)field(half, 6, 3), byte = (s32)field(half, 0, 8);
	bool subtracts = field(half, 9, 1);

	if (half < 0x40) /* movs */
		arm_add_immediate(insn, to, from, 0);
	else if (half < 0x1800) /* shifts */
		arm_write(insn, to);
	else if (half < 0x1c00)
		arm_add_register(insn, subtracts, to, from, small);
	else if (half < 0x2000)
		arm_add_immediate(insn, to, from, subtracts ? -small : small);
	else if (half < 0x2800)
		arm_set_constant(insn, both, byte);
	else if (half >= 0x3000)
		arm_add_immediate(insn, both, both, field(half, 11, 1) ? -byte : byte);
}

static void decode_narrow_register(u16 half, struct insn *insn)
{
	u8 to = field(half, 7, 1) << 3 | field(half, 0, 3), from = field(half, 3, 4);
	u8 operation = field(half, 6, 4);

	if (half < 0x4400) {
		if (operation != 8 && operation != 10 && operation != 11) /* tst, cmp, cmn */
			arm_write(insn, field(half, 0, 3));
	} else if (half < 0x4500) {
		arm_add_register(insn, false, to, to, from);
	} else if (half >= 0x4780) {
		arm_branch(insn, INSN_CALL, 0);
	} else if (half >= 0x4700) {
		arm_add_immediate(insn, PC, from, 0);
	} else if (half >= 0x4600 && to == from) {
		insn->kind = INSN_PAD;
	} else if (half >= 0x4600) {
		arm_add_immediate(insn, to, from, 0);
	}
}

static void decode_narrow_memory(u16 half, struct insn *insn)
{
	bool load = field(half, 11, 1);

	if (half >= 0x9000)
		arm_transfer(insn, 0, load, field(half, 8, 3), SP,
			     (s32)field(half, 0, 8) * WORD_SIZE);
	else if (half >> 12 == 6)
		arm_transfer(insn, 0, load, field(half, 0, 3), field(half, 3, 3),
			     (s32)field(half, 6, 5) * WORD_SIZE);
	else if (half < 0x5000) /* from the literal pool */
		arm_write(insn, field(half, 8, 3));
	else if (load || half >> 9 == 0x2b) /* or ldrsb */
		arm_write(insn, field(half, 0, 3));
}

static void transfer_list(struct insn *insn, bool load, u16 regs, u8 base, bool up,
			  bool writes_back)
{
	s32 size = __builtin_popcount(regs) * WORD_SIZE;

	arm_transfer_list(insn, load, regs, base, up ? 0 : -size);
	if (writes_back && !(load && regs & BIT(base)))
		arm_write_back(insn, base, up ? size : -size);
}

static void decode_narrow_miscellaneous(u16 half, u64 address, struct insn *insn)
{
	s32 size = (s32)field(half, 0, 7) * WORD_SIZE;
	u8 group = field(half, 8, 4);

	if (group == 0)
		arm_add_immediate(insn, SP, SP, field(half, 7, 1) ? -size : size);
	else if ((group & 5) == 1) /* cbz, cbnz */
		arm_branch(insn, INSN_BRANCH,
			   address + PC_AHEAD + (field(half, 9, 1) << 6 | field(half, 3, 5) << 1));
	else if (group == 2 || group == 10) /* extensions and byte swaps */
		arm_write(insn, field(half, 0, 3));
	else if (group >> 1 == 2) /* push */
		transfer_list(insn, false, (u8)half | field(half, 8, 1) << LR, SP, false, true);
	else if (group >> 1 == 6) /* pop */
		transfer_list(insn, true, (u8)half | field(half, 8, 1) << PC, SP, true, true);
	else if (group == 14)
		insn_set_trap(insn);
	else if (half == 0xbf00)
		insn->kind = INSN_PAD;
}

static void decode_narrow(u16 half, u64 address, struct insn *insn)
{
	if (half < 0x4000)
		decode_narrow_arithmetic(half, insn);
	else if (half < 0x4800)
		decode_narrow_register(half, insn);
	else if (half < 0xa000)
		decode_narrow_memory(half, insn);
	else if (half < 0xb000)
		arm_add_immediate(insn, field(half, 8, 3), field(half, 11, 1) ? SP : PC,
				  (s32)field(half, 0, 8) * WORD_SIZE);
	else if (half < 0xc000)
		decode_narrow_miscellaneous(half, address, insn);
	else if (half < 0xd000)
		transfer_list(insn, field(half, 11, 1), (u8)half, field(half, 8, 3), true, true);
	else if (half < 0xde00)
		arm_branch(insn, INSN_BRANCH, address + PC_AHEAD + signed_field(half, 0, 8) * 2);
	else if (half < 0xdf00)
		insn_set_trap(insn);
	else if (half < 0xe000)
		insn->kind = INSN_SYSCALL;
	else
		arm_branch(insn, INSN_JUMP, address + PC_AHEAD + signed_field(half, 0, 11) * 2);
}

static void decode_exclusive(u32 word, struct insn *insn)
{
	bool load = field(word, 20, 1), has_offset = !field(word, 23, 1);
	u8 size = field(word, 4, 3), status = field(word, has_offset ? 8 : 0, 4);

	if (load && !has_offset && field(word, 5, 3) == 0) /* tbb, tbh */
		insn->kind = INSN_JUMP;
	else if (load)
		arm_write(insn, field(word, 12, 4));
	else if (status != PC) /* stl has none */
		arm_write(insn, status);
	if (load && !has_offset && size == 7)
		arm_write(insn, field(word, 8, 4));
}

static void decode_pair(u32 word, struct insn *insn)
{
	s32 offset = (s32)field(word, 0, 8) * (field(word, 23, 1) ? WORD_SIZE : -WORD_SIZE);
	u8 base = field(word, 16, 4);

	for (int i = 0; i < 2; i++)
		arm_transfer(insn, i, field(word, 20, 1), field(word, 12 - 4 * i, 4), base,
			     (field(word, 24, 1) ? offset : 0) + i * WORD_SIZE);
	if (field(word, 21, 1))
		arm_write_back(insn, base, offset);
}

static void decode_single(u32 word, struct insn *insn)
{
	bool load = field(word, 20, 1), is_word = field(word, 21, 2) == 2;
	u8 base = field(word, 16, 4), reg = field(word, 12, 4);
	s32 offset = (s32)field(word, 0, 12);

	if (base != PC && !field(word, 23, 1)) {
		offset = (s32)field(word, 0, 8) * (field(word, 9, 1) ? 1 : -1);
		if (!field(word, 11, 1)) /* a register is added, so the place is not known */
			base = PC;
		else if (field(word, 8, 1))
			arm_write_back(insn, base, offset);
		offset = field(word, 10, 1) ? offset : 0;
	}
	if (is_word)
		arm_transfer(insn, 0, load, reg, base, offset);
	else if (load && reg != PC) /* not pld */
		arm_write(insn, reg);
}

static void decode_data_register(u32 word, struct insn *insn)
{
	u8 operation = field(word, 21, 4), from = field(word, 16, 4), to = field(word, 8, 4);
	u8 index = word & 0x70f0 ? NO_REG : field(word, 0, 4);

	if (to == PC) /* a comparison */
		return;
	if (operation == OP_ADD || operation == OP_SUB)
		arm_add_register(insn, operation == OP_SUB, to, from, index);
	else if (operation == OP_ORR && from == PC && index != NO_REG)
		arm_add_immediate(insn, to, index, 0);
	else
		arm_write(insn, to);
}

static u32 twelve_bits(u32 word)
{
	return field(word, 26, 1) << 11 | field(word, 12, 3) << 8 | field(word, 0, 8);
}

/* ThumbExpandImm() */
static u32 expand_immediate(u32 bits)
{
	static const u32 patterns[] = { 0x00000001, 0x00010001, 0x01000100, 0x01010101 };

	return bits < 0x400 ? (u8)bits * patterns[bits >> 8] :
			      rotate_right(0x80 | field(bits, 0, 7), bits >> 7);
}

static void decode_modified_immediate(u32 word, struct insn *insn)
{
	u8 operation = field(word, 21, 4), from = field(word, 16, 4), to = field(word, 8, 4);
	u32 value = expand_immediate(twelve_bits(word));

	if (to == PC) /* a comparison */
		return;
	if (operation == OP_ADD || operation == OP_SUB)
		arm_add_immediate(insn, to, from, (s32)(operation == OP_ADD ? value : -value));
	else if (operation == OP_ORR && from == PC)
		arm_set_constant(insn, to, (s32)value);
	else if (operation == OP_BIC || operation == OP_AND)
		arm_clear_bits(insn, to, from, operation == OP_BIC ? value : ~value);
	else
		arm_write(insn, to);
}

static void decode_plain_immediate(u32 word, struct insn *insn)
{
	u8 operation = field(word, 20, 5), from = field(word, 16, 4), to = field(word, 8, 4);
	s32 value = (s32)twelve_bits(word);

	if (operation == 0 || operation == 10) /* addw, subw */
		arm_add_immediate(insn, to, from, operation ? -value : value);
	else if (operation == 4) /* movw */
		arm_set_constant(insn, to, from << 12 | value);
	else if (operation == 12) /* movt */
		arm_set_upper_half(insn, to, from << 12 | value);
	else
		arm_write(insn, to);
}

static s64 long_distance(u32 word)
{
	u32 sign = field(word, 26, 1);
	u32 high = sign << 2 | (field(word, 13, 1) == sign) << 1 | (field(word, 11, 1) == sign);

	return signed_field(high << 21 | field(word, 16, 10) << 11 | field(word, 0, 11), 0, 24) * 2;
}

static s64 conditional_distance(u32 word)
{
	u32 high = field(word, 26, 1) << 2 | field(word, 11, 1) << 1 | field(word, 13, 1);

	return signed_field(high << 17 | field(word, 16, 6) << 11 | field(word, 0, 11), 0, 20) * 2;
}

static void decode_control(u32 word, u64 address, struct insn *insn)
{
	u64 pc = address + PC_AHEAD;

	if (field(word, 12, 1)) /* b, bl */
		arm_branch(insn, field(word, 14, 1) ? INSN_CALL : INSN_JUMP,
			   pc + long_distance(word));
	else if (field(word, 14, 1) && !field(word, 0, 1)) /* blx */
		arm_branch(insn, INSN_CALL, (pc & -WORD_SIZE) + long_distance(word));
	else if (field(word, 14, 1) || (word & 0xfff0f000) == 0xf7f0a000) /* udf */
		insn_set_trap(insn);
	else if (field(word, 22, 4) < CONDITION_ALWAYS)
		arm_branch(insn, INSN_BRANCH, pc + conditional_distance(word));
	else if ((word & 0xffe0f000) == 0xf3e08000) /* mrs */
		arm_write(insn, field(word, 8, 4));
	else if (word == 0xf3af8000)
		insn->kind = INSN_PAD;
}

static void decode_wide(u32 word, u64 address, struct insn *insn)
{
	u16 first = word >> 16;

	if ((first & 0xfe40) == 0xe800) {
		transfer_list(insn, field(word, 20, 1), word, field(word, 16, 4),
			      field(word, 23, 1), field(word, 21, 1));
	} else if ((first & 0xfe40) == 0xe840) {
		(first & 0x0120 ? decode_pair : decode_exclusive)(word, insn);
	} else if ((first & 0xfe00) == 0xea00) {
		decode_data_register(word, insn);
	} else if ((first & 0xec00) == 0xec00) {
		arm_decode_coprocessor(word, insn);
	} else if (first < 0xf800 && field(word, 15, 1)) {
		decode_control(word, address, insn);
	} else if (first < 0xf800) {
		(first & 0x0200 ? decode_plain_immediate : decode_modified_immediate)(word, insn);
	} else if ((first & 0xff10) == 0xf900) { /* vld1, vst1... */
		if (field(word, 0, 4) != PC)
			arm_write_back(insn, field(word, 16, 4), 0);
	} else if (first < 0xfa00) {
		decode_single(word, insn);
	} else { /* shifts, multiplication and division */
		arm_write(insn, field(word, 8, 4));
		if (first >= 0xfb80 && field(word, 12, 4) != PC)
			arm_write(insn, field(word, 12, 4));
	}
}

static bool decode_one(struct cursor *code, u64 address, struct insn *insn)
{
	u32 first = cursor_u16(code);

	*insn = (struct insn){ .size = first < FIRST_WIDE ? HALF_SIZE : 2 * HALF_SIZE };
	if (first < FIRST_WIDE)
		decode_narrow(first, address, insn);
	else
		decode_wide(first << 16 | cursor_u16(code), address, insn);
	return !code->failed;
}

/* Only the last instruction of a block may branch. */
static bool decode_it_block(struct cursor *code, u16 it, u64 address, struct insn *insn)
{
	u32 size = HALF_SIZE;
	u64 written = 0;
	bool leaves = false;

	for (int left = 4 - __builtin_ctz(it); left; left--) {
		if (!decode_one(code, address + size, insn))
			return false;
		leaves |= insn->written & BIT(SP) || insn->kind == INSN_RETURN;
		arm_make_conditional(insn, 0);
		written |= insn->written;
		size += insn->size;
	}
	if (leaves && insn->kind == INSN_BRANCH) /* a tail call, after the frame is gone */
		*insn = (struct insn){};
	insn->size = size;
	insn->written = written;
	return true;
}

bool thumb_decode(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	struct cursor cur = cursor_over(code, size), after = cur;
	u16 first = cursor_u16(&after);

	if (address % HALF_SIZE)
		return false;
	if (first >> 8 == 0xbf && field(first, 0, 4))
		return decode_it_block(&after, first, address, insn);
	return decode_one(&cur, address, insn);
}

bool thumb_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn)
{
	for (size_t length = 2 * (size_t)HALF_SIZE; length && end_address % HALF_SIZE == 0;
	     length -= HALF_SIZE) {
		struct cursor cur = cursor_over(code, size);

		cursor_take(&cur, size - length);
		if (decode_one(&cur, end_address - length, insn) && insn->kind == INSN_CALL &&
		    insn->size == length)
			return true;
	}
	return false;
}
