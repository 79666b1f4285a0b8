// SPDX-License-Identifier: GPL-2.0-only
/*
 * What ARM and Thumb instructions do, however they are encoded. A return that loads the program
 * counter from the stack is described as one that loads the link register and returns through it.
 */
#include "arch/arm/arm.h"

void arm_write(struct insn *insn, u8 reg)
{
	if (reg == PC)
		insn->kind = INSN_JUMP;
	else
		insn->written |= BIT(reg);
}

void arm_add_immediate(struct insn *insn, u8 to, u8 from, s32 value)
{
	arm_write(insn, to);
	if (to == PC && from == LR && !value)
		insn->kind = INSN_RETURN;
	if (to == PC || from == PC)
		return;
	insn->moves[0] = insn_move(MOVE_COPY, to, from, value);
	if (to == SP && from == SP)
		insn->sp_change = value;
}

void arm_add_register(struct insn *insn, bool subtracts, u8 to, u8 from, u8 index)
{
	arm_write(insn, to);
	if (to == PC || from == PC || index == PC)
		return;
	insn->moves[0] = insn_move(subtracts ? MOVE_SUBTRACT : MOVE_ADD, to, from, 0);
	insn->moves[0].index = index;
}

void arm_set_constant(struct insn *insn, u8 to, s32 value)
{
	arm_write(insn, to);
	if (to != PC)
		insn->moves[0] = insn_move(MOVE_CONSTANT, to, to, value);
}

void arm_set_upper_half(struct insn *insn, u8 to, u32 half)
{
	arm_write(insn, to);
	if (to != PC && half <= INT16_MAX)
		insn->moves[0] = insn_move(MOVE_UPPER_HALF, to, to, (s32)(half << 16));
}

void arm_clear_bits(struct insn *insn, u8 to, u8 from, u32 bits)
{
	arm_write(insn, to);
	if (to != PC && from != PC && bits && bits <= UINT16_MAX && !(bits & (bits + 1)))
		insn->moves[0] = insn_move(MOVE_ALIGN, to, from, (s32)bits + 1);
}

void arm_branch(struct insn *insn, enum insn_kind kind, u64 target)
{
	insn->kind = kind;
	insn->target = (u32)target;
	if (kind == INSN_CALL)
		insn->written = BIT(LR);
}

void arm_write_back(struct insn *insn, u8 base, s32 amount)
{
	if (base != PC)
		insn->written |= BIT(base);
	if (base == SP)
		insn->sp_change = amount;
}

void arm_transfer(struct insn *insn, int index, bool load, u8 reg, u8 base, s32 offset)
{
	if (load && reg == PC && base == SP) {
		insn->kind = INSN_RETURN;
		reg = LR;
	}
	if (load)
		arm_write(insn, reg);
	if (base != PC && !(load && reg == PC))
		insn->moves[index] = insn_move(load ? MOVE_LOAD : MOVE_STORE,
					       reg == PC ? NO_REG : reg, base, offset);
}

void arm_transfer_list(struct insn *insn, bool load, u16 regs, u8 base, s32 offset)
{
	if (load && regs & BIT(PC)) {
		insn->kind = (base == SP || base == ARM_FP) && !(regs & BIT(LR)) ? INSN_RETURN :
										   INSN_JUMP;
		regs |= BIT(LR);
	}
	regs &= ~BIT(PC);
	if (load)
		insn->written |= regs;
	if (base != PC)
		insn->list = (struct insn_list){ load, base, regs, offset };
}

void arm_decode_coprocessor(u32 word, struct insn *insn)
{
	bool load = field(word, 20, 1);
	s32 size = (s32)field(word, 0, 8) * WORD_SIZE;

	if ((word & 0x0fe00000) == 0x0c400000) { /* vmov of two words, mrrc, mcrr */
		if (load)
			insn->written =
				(BIT(field(word, 12, 4)) | BIT(field(word, 16, 4))) & ~BIT(PC);
	} else if ((word & 0x0e200000) == 0x0c200000) { /* vpush, vpop, vldm and vstm with "!" */
		arm_write_back(insn, field(word, 16, 4), field(word, 23, 1) ? size : -size);
	} else if ((word & 0x0f000010) == 0x0e000010 && load) { /* vmov, vmrs, mrc */
		insn->written = BIT(field(word, 12, 4)) & ~BIT(PC);
	}
}

/*
 * A frame is never built under a condition, and is torn down under one only on the way out of the
 * function. So the path that goes on is the one on which such an instruction does nothing.
 */
void arm_make_conditional(struct insn *insn, u8 condition)
{
	if (condition >= CONDITION_ALWAYS || insn->kind == INSN_CALL || insn->kind == INSN_SYSCALL)
		return;
	if (insn->kind == INSN_JUMP && insn->target) {
		insn->kind = INSN_BRANCH;
		return;
	}
	if (insn->kind != INSN_OTHER || insn->written & BIT(SP))
		insn->written = 0;
	*insn = (struct insn){ .size = insn->size, .written = insn->written };
}
