// SPDX-License-Identifier: GPL-2.0-only
/*
 * x86-64. Zydis decodes forwards. Looking backwards for a call happens for every candidate of a
 * stack scan, and there are only two opcodes to look for, so that is done by hand.
 */
#include <Zydis/Zydis.h>
#include <stdlib.h>

#include "arch/x86_64/x86_64.h"
#include "base/cursor.h"

#define DIRECT_CALL_SIZE 5
#define MAX_INDIRECT_CALL_SIZE 7 /* opcode, ModRM, SIB and a 32-bit displacement */
#define NEAR_CALL_REACH (1 << 27)

static u8 dwarf_number(ZydisRegister reg)
{
	static const u8 by_encoding[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
					  R8,  R9,  R10, R11, R12, R13, R14, R15 };

	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
		return NO_REG;
	return by_encoding[reg - ZYDIS_REGISTER_RAX];
}

static bool is_register(const ZydisDecodedOperand *op, ZydisRegister reg)
{
	return op->type == ZYDIS_OPERAND_TYPE_REGISTER && op->reg.value == reg;
}

static bool is_stack_slot(const ZydisDecodedOperand *op)
{
	return op->type == ZYDIS_OPERAND_TYPE_MEMORY && op->mem.base == ZYDIS_REGISTER_RSP &&
	       op->mem.index == ZYDIS_REGISTER_NONE;
}

static enum insn_kind kind_of(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *ops)
{
	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return INSN_CALL;
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_SYSRET:
		return INSN_RETURN;
	case ZYDIS_MNEMONIC_JMP:
		return INSN_JUMP;
	case ZYDIS_MNEMONIC_SYSCALL:
		return INSN_SYSCALL;
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_ENDBR64:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD2:
		return INSN_PAD;
	case ZYDIS_MNEMONIC_ENTER:
		return INSN_SET_FRAME;
	case ZYDIS_MNEMONIC_LEAVE:
		return INSN_POP_FRAME;
	case ZYDIS_MNEMONIC_POP:
		return is_register(ops, ZYDIS_REGISTER_RBP) ? INSN_POP_FRAME : INSN_OTHER;
	case ZYDIS_MNEMONIC_MOV:
		if (!is_register(ops, ZYDIS_REGISTER_RBP))
			return INSN_OTHER;
		if (is_register(ops + 1, ZYDIS_REGISTER_RSP))
			return INSN_SET_FRAME;
		return is_stack_slot(ops + 1) ? INSN_POP_FRAME : INSN_OTHER;
	case ZYDIS_MNEMONIC_LEA:
		if (is_register(ops, ZYDIS_REGISTER_RBP) && is_stack_slot(ops + 1))
			return INSN_SET_FRAME;
		return INSN_OTHER;
	default:
		return raw->meta.category == ZYDIS_CATEGORY_COND_BR ? INSN_BRANCH : INSN_OTHER;
	}
}

static s64 sp_change_of(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *ops)
{
	bool to_sp = raw->operand_count && is_register(ops, ZYDIS_REGISTER_RSP);

	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		return -(raw->operand_width / 8);
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		return to_sp ? 0 : raw->operand_width / 8;
	case ZYDIS_MNEMONIC_RET:
		return 8 + (raw->operand_count_visible ? ops[0].imm.value.s : 0);
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (!to_sp || ops[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return 0;
		return raw->mnemonic == ZYDIS_MNEMONIC_ADD ? ops[1].imm.value.s :
							     -ops[1].imm.value.s;
	case ZYDIS_MNEMONIC_LEA:
		return to_sp && is_stack_slot(ops + 1) ? ops[1].mem.disp.value : 0;
	default:
		return 0;
	}
}

static u8 whole_register(const ZydisDecodedOperand *op)
{
	return op->type == ZYDIS_OPERAND_TYPE_REGISTER && op->size == 64 ?
		       dwarf_number(op->reg.value) :
		       NO_REG;
}

static struct insn_move move_at(enum move_kind kind, u8 reg, const ZydisDecodedOperand *op)
{
	if (op->type != ZYDIS_OPERAND_TYPE_MEMORY || op->mem.index != ZYDIS_REGISTER_NONE ||
	    op->mem.segment == ZYDIS_REGISTER_FS || op->mem.segment == ZYDIS_REGISTER_GS ||
	    dwarf_number(op->mem.base) == NO_REG || (reg == NO_REG && kind != MOVE_STORE))
		return (struct insn_move){};
	return (struct insn_move){ kind, reg, dwarf_number(op->mem.base), op->mem.disp.value };
}

static void find_moves(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *ops,
		       struct insn_move *moves)
{
	u8 first = raw->operand_count_visible ? whole_register(ops) : NO_REG;

	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		moves[0] = (struct insn_move){ MOVE_STORE, first, RSP, -8 };
		break;
	case ZYDIS_MNEMONIC_POP:
		if (first != NO_REG)
			moves[0] = (struct insn_move){ MOVE_LOAD, first, RSP, 0 };
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		moves[0] = (struct insn_move){ MOVE_LOAD, RBP, RBP, 0 };
		moves[1] = (struct insn_move){ MOVE_COPY, RSP, RBP, 8 };
		break;
	case ZYDIS_MNEMONIC_LEA:
		moves[0] = move_at(MOVE_COPY, first, ops + 1);
		break;
	case ZYDIS_MNEMONIC_MOV:
		if (first == NO_REG)
			moves[0] = move_at(MOVE_STORE, whole_register(ops + 1), ops);
		else if (whole_register(ops + 1) != NO_REG)
			moves[0] =
				(struct insn_move){ MOVE_COPY, first, whole_register(ops + 1), 0 };
		else
			moves[0] = move_at(MOVE_LOAD, first, ops + 1);
		break;
	default:
		if (raw->operand_count_visible && (ops->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			moves[0] = move_at(MOVE_STORE, NO_REG, ops);
	}
}

bool x86_64_decode(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	ZydisDecodedOperand ops[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction raw;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!size || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &raw, ops)))
		return false;

	*insn = (struct insn){
		.kind = kind_of(&raw, ops),
		.size = raw.length,
		.sp_change = sp_change_of(&raw, ops),
		.repeats = raw.attributes &
			   (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE),
		.traps = raw.mnemonic == ZYDIS_MNEMONIC_INT3 ||
			 raw.mnemonic == ZYDIS_MNEMONIC_UD2 || raw.mnemonic == ZYDIS_MNEMONIC_UD1 ||
			 raw.mnemonic == ZYDIS_MNEMONIC_HLT,
	};
	find_moves(&raw, ops, insn->moves);
	for (const ZydisDecodedOperand *op = ops; op < ops + raw.operand_count; op++) {
		u8 reg = op->type == ZYDIS_OPERAND_TYPE_REGISTER ? dwarf_number(op->reg.value) :
								   NO_REG;

		if (op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && op->imm.is_relative)
			insn->target = address + raw.length + op->imm.value.u;
		if (reg < NR_REGS && (op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			insn->written |= BIT(reg);
	}
	return true;
}

/* Are these bytes, two or more, exactly one "call r/m64", which is FF /2? */
static bool is_indirect_call(const u8 *code, size_t size)
{
	unsigned int mod = code[1] >> 6, base = code[1] & 7;
	size_t needed = 2;

	if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
		return false;
	if (mod != 3 && base == 4) {
		if (size < 3)
			return false;
		base = code[needed++] & 7;
	}
	if (mod == 1)
		needed += 1;
	else if (mod == 2 || (mod == 0 && base == 5))
		needed += 4;
	return needed == size;
}

bool x86_64_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn)
{
	bool direct = size >= DIRECT_CALL_SIZE && code[size - DIRECT_CALL_SIZE] == 0xe8;

	if (direct) {
		struct cursor operand = cursor_over(code + size - 4, 4);
		s64 distance = (s32)cursor_u32(&operand);

		*insn = (struct insn){ .kind = INSN_CALL,
				       .size = DIRECT_CALL_SIZE,
				       .target = end_address + distance,
				       .written = BIT(RSP) };
		/* Else E8 more likely ends an instruction such as "mov %rbp,%rax". */
		if (llabs(distance) < NEAR_CALL_REACH)
			return true;
	}
	for (size_t length = 2; length <= min(size, (size_t)MAX_INDIRECT_CALL_SIZE); length++) {
		if (is_indirect_call(code + size - length, length)) {
			*insn = (struct insn){ .kind = INSN_CALL,
					       .size = length,
					       .written = BIT(RSP) };
			return true;
		}
	}
	return direct;
}
