// SPDX-License-Identifier: GPL-2.0-only
/* The ARM instruction set, in the groups of the architecture manual's chapter A5. */
#include "arch/arm/arm.h"

#define INSN_SIZE 4
#define PC_AHEAD 8
#define UNCONDITIONAL 15
#define MOV_LR_PC 0xe1a0e00f

enum operation {
	OP_SUB = 2,
	OP_ADD = 4,
	OP_TST = 8,
	OP_CMN = 11,
	OP_MOV = 13,
	OP_BIC = 14,
	OP_MVN = 15,
};

static void decode_data_immediate(u32 word, struct insn *insn)
{
	u8 operation = field(word, 21, 4), from = field(word, 16, 4), to = field(word, 12, 4);
	u32 value = arm_immediate(word);

	if (operation == OP_ADD || operation == OP_SUB)
		arm_add_immediate(insn, to, from, (s32)(operation == OP_ADD ? value : -value));
	else if (operation == OP_MOV || operation == OP_MVN)
		arm_set_constant(insn, to, (s32)(operation == OP_MOV ? value : ~value));
	else if (operation == OP_BIC)
		arm_clear_bits(insn, to, from, value);
	else if (operation < OP_TST || operation > OP_CMN)
		arm_write(insn, to);
}

static void decode_data_register(u32 word, struct insn *insn)
{
	u8 operation = field(word, 21, 4), from = field(word, 16, 4), to = field(word, 12, 4);
	u8 index = field(word, 4, 8) ? NO_REG : field(word, 0, 4);

	if (operation == OP_ADD || operation == OP_SUB)
		arm_add_register(insn, operation == OP_SUB, to, from, index);
	else if (operation == OP_MOV && index == to)
		insn->kind = INSN_PAD;
	else if (operation == OP_MOV && index != NO_REG)
		arm_add_immediate(insn, to, index, 0);
	else if (operation < OP_TST || operation > OP_CMN)
		arm_write(insn, to);
}

/* movw, movt, msr and the hints lie where a comparison would not set the flags. */
static void decode_wide_immediate(u32 word, struct insn *insn)
{
	u32 half = field(word, 16, 4) << 12 | field(word, 0, 12);

	if (field(word, 21, 2) == 0)
		arm_set_constant(insn, field(word, 12, 4), (s32)half);
	else if (field(word, 21, 2) == 2)
		arm_set_upper_half(insn, field(word, 12, 4), half);
	else if ((word & 0x0fffffff) == 0x0320f000)
		insn->kind = INSN_PAD;
}

static void decode_miscellaneous(u32 word, struct insn *insn)
{
	if ((word & 0x0ffffff0) == 0x012fff10) { /* bx */
		arm_add_immediate(insn, PC, field(word, 0, 4), 0);
	} else if ((word & 0x0ffffff0) == 0x012fff30) { /* blx */
		arm_branch(insn, INSN_CALL, 0);
	} else if (field(word, 4, 4) == 7) { /* bkpt */
		insn_set_trap(insn);
	} else if (field(word, 7, 1)) { /* multiplication of halves */
		arm_write(insn, field(word, 16, 4));
		if (field(word, 21, 2) == 2)
			arm_write(insn, field(word, 12, 4));
	} else if ((word & 0x002000f0) != 0x00200000) { /* not msr */
		arm_write(insn, field(word, 12, 4));
	}
}

/* Writes the base back, and returns the offset of the access. */
static s32 decode_address(u32 word, s32 size, struct insn *insn)
{
	s32 offset = field(word, 23, 1) ? size : -size;
	bool before = field(word, 24, 1);

	if (!before || field(word, 21, 1))
		arm_write_back(insn, field(word, 16, 4), offset);
	return before ? offset : 0;
}

/* Halves, signed bytes and pairs of words. */
static void decode_extra_memory(u32 word, struct insn *insn)
{
	bool immediate = field(word, 22, 1), load = field(word, 20, 1);
	s32 size = immediate ? (s32)(field(word, 8, 4) << 4 | field(word, 0, 4)) : 0;
	s32 offset = decode_address(word, size, insn);
	u8 reg = field(word, 12, 4), base = field(word, 16, 4);

	if (load) {
		arm_write(insn, reg);
	} else if (field(word, 6, 1) && reg < LR) { /* ldrd, strd */
		for (int i = 0; i < 2; i++)
			arm_transfer(insn, i, !field(word, 5, 1), reg + i, immediate ? base : PC,
				     offset + i * WORD_SIZE);
	}
}

static void decode_multiply_or_exclusive(u32 word, struct insn *insn)
{
	u8 operation = field(word, 20, 5), low = field(word, 12, 4);

	if (operation < 16)
		arm_write(insn, field(word, 16, 4));
	if ((operation >= 8 || operation == 4) && low != PC) /* stl has no result */
		arm_write(insn, low);
	if (operation == 0x1b) /* ldrexd */
		arm_write(insn, low | 1);
}

static void decode_memory(u32 word, struct insn *insn)
{
	bool immediate = !field(word, 25, 1), load = field(word, 20, 1);
	s32 offset = decode_address(word, immediate ? (s32)field(word, 0, 12) : 0, insn);

	if (immediate && !field(word, 22, 1))
		arm_transfer(insn, 0, load, field(word, 12, 4), field(word, 16, 4), offset);
	else if (load)
		arm_write(insn, field(word, 12, 4));
}

static void decode_media(u32 word, struct insn *insn)
{
	u8 operation = field(word, 20, 5);

	if ((word & 0x0ff000f0) == 0x07f000f0) { /* udf */
		insn_set_trap(insn);
	} else if (operation < 0x10 || operation > 0x18) {
		arm_write(insn, field(word, 12, 4));
	} else { /* signed multiplication, division and usad8 */
		arm_write(insn, field(word, 16, 4));
		if (operation == 0x14)
			arm_write(insn, field(word, 12, 4));
	}
}

static void decode_list(u32 word, struct insn *insn)
{
	s32 size = __builtin_popcount((u16)word) * WORD_SIZE;
	bool up = field(word, 23, 1), before = field(word, 24, 1);

	arm_transfer_list(insn, field(word, 20, 1), word, field(word, 16, 4),
			  (up ? 0 : -size) + (up == before ? WORD_SIZE : 0));
	if (field(word, 21, 1))
		arm_write_back(insn, field(word, 16, 4), up ? size : -size);
}

static u64 branch_target(u32 word, u64 address)
{
	return address + PC_AHEAD + signed_field(word, 0, 24) * INSN_SIZE;
}

static void decode_unconditional(u32 word, u64 address, struct insn *insn)
{
	if (field(word, 25, 3) == 5) /* blx */
		arm_branch(insn, INSN_CALL,
			   branch_target(word, address) + (field(word, 24, 1) << 1));
	else if ((word & 0x0f100000) == 0x04000000 && field(word, 0, 4) != PC) /* vld1, vst1... */
		arm_write_back(insn, field(word, 16, 4), 0);
}

static void decode_conditional(u32 word, u64 address, struct insn *insn)
{
	bool sets_no_flags = (word & 0x01900000) == 0x01000000;
	u32 group = field(word, 25, 3);

	if (group == 0 && field(word, 4, 4) == 9)
		decode_multiply_or_exclusive(word, insn);
	else if (group == 0 && (word & 0x90) == 0x90)
		decode_extra_memory(word, insn);
	else if (group == 0)
		(sets_no_flags ? decode_miscellaneous : decode_data_register)(word, insn);
	else if (group == 1)
		(sets_no_flags ? decode_wide_immediate : decode_data_immediate)(word, insn);
	else if (group == 3 && field(word, 4, 1))
		decode_media(word, insn);
	else if (group < 4)
		decode_memory(word, insn);
	else if (group == 4)
		decode_list(word, insn);
	else if (group == 5)
		arm_branch(insn, field(word, 24, 1) ? INSN_CALL : INSN_JUMP,
			   branch_target(word, address));
	else if (field(word, 24, 4) == 15)
		insn->kind = INSN_SYSCALL;
	else
		arm_decode_coprocessor(word, insn);
}

bool arm_decode(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	struct cursor cur = cursor_over(code, size);
	u32 word = cursor_u32(&cur), condition = field(word, 28, 4);

	if (cur.failed || address % INSN_SIZE)
		return false;
	*insn = (struct insn){ .size = INSN_SIZE };
	(condition == UNCONDITIONAL ? decode_unconditional : decode_conditional)(word, address,
										 insn);
	arm_make_conditional(insn, condition);
	return true;
}

bool arm_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn)
{
	struct cursor earlier = cursor_over(code, size);

	if (size < INSN_SIZE ||
	    !arm_decode(code + size - INSN_SIZE, INSN_SIZE, end_address - INSN_SIZE, insn))
		return false;

	/* Before ARMv5, a call through a pointer is a jump after "mov lr, pc". */
	cursor_take(&earlier, size - PC_AHEAD);
	if (insn->kind == INSN_JUMP && cursor_u32(&earlier) == MOV_LR_PC)
		arm_branch(insn, INSN_CALL, insn->target);
	return insn->kind == INSN_CALL;
}
