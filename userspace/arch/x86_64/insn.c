// SPDX-License-Identifier: GPL-2.0-only
/*
 * x86-64. Zydis decodes forwards. Looking backwards for a call happens for every candidate of a
 * stack scan, and there are only two opcodes to look for, so that is done by hand.
 */
#include <stdlib.h>

#include "arch/x86_64/describe.h"
#include "arch/x86_64/x86_64.h"
#include "base/cursor.h"

#define DIRECT_CALL_SIZE 5
#define MAX_INDIRECT_CALL_SIZE 7 /* opcode, ModRM, SIB and a 32-bit displacement */
#define MAX_LIKELY_CALL_DISTANCE (1 << 27)

/* The general register that @reg is a part of, or NO_REG. */
static u8 dwarf_number(ZydisRegister reg)
{
	static const u8 by_encoding[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
					  R8,  R9,  R10, R11, R12, R13, R14, R15 };

	if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15)
		return NO_REG;
	if (reg >= ZYDIS_REGISTER_AX)
		return by_encoding[(reg - ZYDIS_REGISTER_AX) % ARRAY_SIZE(by_encoding)];
	/* %ah to %bh come after %al to %bl, and before the low bytes of the other registers. */
	return by_encoding[reg - ZYDIS_REGISTER_AL - (reg >= ZYDIS_REGISTER_AH ? 4 : 0)];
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
	case ZYDIS_MNEMONIC_SYSEXIT:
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

static s32 word_size(const ZydisDecodedInstruction *raw)
{
	return raw->stack_width / 8;
}

static s64 sp_change_of(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *ops)
{
	bool to_sp = raw->operand_count_visible && is_register(ops, ZYDIS_REGISTER_RSP);

	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		return -(raw->operand_width / 8);
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		return to_sp ? 0 : raw->operand_width / 8;
	case ZYDIS_MNEMONIC_ENTER:
		return ops[1].imm.value.u ? 0 : -word_size(raw) - (u16)ops[0].imm.value.u;
	case ZYDIS_MNEMONIC_RET:
		return word_size(raw) + (raw->operand_count_visible ? ops[0].imm.value.s : 0);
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

static bool has_general_base(const ZydisDecodedOperand *op)
{
	return op->mem.segment != ZYDIS_REGISTER_FS && op->mem.segment != ZYDIS_REGISTER_GS &&
	       op->mem.base >= ZYDIS_REGISTER_RAX && op->mem.base <= ZYDIS_REGISTER_R15;
}

/* A load of @reg from the operand, or a store to it. Only a store may have NO_REG. */
static struct insn_move transfer(enum move_kind kind, u8 reg, const ZydisDecodedOperand *op)
{
	if (op->type == ZYDIS_OPERAND_TYPE_MEMORY && op->mem.index == ZYDIS_REGISTER_NONE &&
	    has_general_base(op))
		return insn_move(kind, reg, dwarf_number(op->mem.base), op->mem.disp.value);
	if (reg == NO_REG)
		return (struct insn_move){};
	return insn_move(kind == MOVE_LOAD ? MOVE_FILL : MOVE_SPILL, reg, reg, 0);
}

static struct insn_move constant(u8 reg, s64 value)
{
	return value == (s32)value ? insn_move(MOVE_CONSTANT, reg, reg, value) :
				     (struct insn_move){};
}

static struct insn_move move_of_mov(const ZydisDecodedOperand *ops)
{
	u8 to = whole_register(ops), from = whole_register(ops + 1);

	if (ops[0].type == ZYDIS_OPERAND_TYPE_REGISTER && ops[0].size >= 32 &&
	    ops[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return constant(dwarf_number(ops->reg.value),
				to == NO_REG ? (u32)ops[1].imm.value.u : ops[1].imm.value.s);
	if (to == NO_REG)
		return transfer(MOVE_STORE, from, ops);
	return from == NO_REG ? transfer(MOVE_LOAD, to, ops + 1) :
				insn_move(MOVE_COPY, to, from, 0);
}

static struct insn_move move_of_lea(u8 to, const ZydisDecodedOperand *op)
{
	struct insn_move move;

	if (to == NO_REG || !has_general_base(op))
		return (struct insn_move){};
	move = insn_move(op->mem.index ? MOVE_ADD : MOVE_COPY, to, dwarf_number(op->mem.base),
			 op->mem.disp.value);
	move.index = op->mem.scale == 1 ? dwarf_number(op->mem.index) : NO_REG;
	return move;
}

static struct insn_move move_of_arithmetic(ZydisMnemonic mnemonic, u8 reg,
					   const ZydisDecodedOperand *op)
{
	bool immediate = op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	bool adds = mnemonic == ZYDIS_MNEMONIC_ADD;
	s64 value = immediate ? op->imm.value.s : 0;

	if (value == INT32_MIN || (mnemonic == ZYDIS_MNEMONIC_AND && value >= 0))
		return (struct insn_move){};
	if (mnemonic == ZYDIS_MNEMONIC_AND)
		return insn_move(MOVE_ALIGN, reg, reg, -value);
	if (immediate)
		return insn_move(MOVE_COPY, reg, reg, adds ? value : -value);
	return (struct insn_move){ .kind = adds ? MOVE_ADD : MOVE_SUBTRACT,
				   .reg = reg,
				   .base = reg,
				   .index = whole_register(op) };
}

/* Fences and stack probes, such as "lock or $0,(%rsp)", write a word but do not change it. */
static bool changes_memory(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *ops)
{
	if (!raw->operand_count_visible || ops->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    !(ops->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		return false;
	return raw->operand_count_visible != 2 || ops[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
	       ops[1].imm.value.u || raw->mnemonic == ZYDIS_MNEMONIC_AND;
}

static void find_exchange(const ZydisDecodedOperand *ops, struct insn_move *moves)
{
	u8 first = whole_register(ops), second = whole_register(ops + 1);

	if (first != NO_REG && second != NO_REG) {
		moves[0] = insn_move(MOVE_COPY, first, second, 0);
		moves[1] = insn_move(MOVE_COPY, second, first, 0);
	} else if (first != NO_REG || second != NO_REG) {
		moves[0] = transfer(MOVE_LOAD, min(first, second), ops + (first != NO_REG));
		moves[1] = transfer(MOVE_STORE, min(first, second), ops + (first != NO_REG));
	}
}

static void find_moves(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *ops,
		       struct insn_move *moves)
{
	u8 first = raw->operand_count_visible > 0 ? whole_register(ops) : NO_REG;
	u8 second = raw->operand_count_visible > 1 ? whole_register(ops + 1) : NO_REG;

	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		moves[0] = insn_move(MOVE_STORE, first, RSP, -word_size(raw));
		return;
	case ZYDIS_MNEMONIC_POP:
		if (first != NO_REG)
			moves[0] = insn_move(MOVE_LOAD, first, RSP, 0);
		return;
	case ZYDIS_MNEMONIC_LEAVE:
		moves[0] = insn_move(MOVE_LOAD, RBP, RBP, 0);
		moves[1] = insn_move(MOVE_COPY, RSP, RBP, word_size(raw));
		return;
	case ZYDIS_MNEMONIC_ENTER:
		moves[0] = insn_move(MOVE_STORE, RBP, RSP, -word_size(raw));
		moves[1] = insn_move(MOVE_COPY, RBP, RSP, -word_size(raw));
		return;
	case ZYDIS_MNEMONIC_LEA:
		moves[0] = move_of_lea(first, ops + 1);
		return;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVQ:
	case ZYDIS_MNEMONIC_VMOVQ:
	case ZYDIS_MNEMONIC_KMOVQ:
	case ZYDIS_MNEMONIC_PEXTRQ:
	case ZYDIS_MNEMONIC_VPEXTRQ:
		moves[0] = move_of_mov(ops);
		return;
	case ZYDIS_MNEMONIC_PINSRQ:
	case ZYDIS_MNEMONIC_VPINSRQ:
		moves[0] = transfer(MOVE_STORE,
				    whole_register(ops + raw->operand_count_visible - 2), ops);
		return;
	case ZYDIS_MNEMONIC_XCHG:
		find_exchange(ops, moves);
		return;
	case ZYDIS_MNEMONIC_CMP:
		if ((first == RSP || second == RSP) && max(first, second) != NO_REG)
			moves[0] = insn_move(MOVE_COMPARE, first == RSP ? second : first, RSP, 0);
		return;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_AND:
		if (first != NO_REG)
			moves[0] = move_of_arithmetic(raw->mnemonic, first, ops + 1);
		break;
	default:
		break;
	}
	if (changes_memory(raw, ops))
		moves[0] = transfer(MOVE_STORE, NO_REG, ops);
}

static enum insn_condition condition_of(ZydisMnemonic mnemonic)
{
	if (mnemonic == ZYDIS_MNEMONIC_JZ)
		return CONDITION_EQUAL;
	return mnemonic == ZYDIS_MNEMONIC_JNZ ? CONDITION_NOT_EQUAL : CONDITION_OTHER;
}

void x86_64_describe(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *ops,
		     u64 address, struct insn *insn)
{
	*insn = (struct insn){
		.kind = kind_of(raw, ops),
		.size = raw->length,
		.sp_change = sp_change_of(raw, ops),
		.repeats = raw->attributes &
			   (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE),
		.traps = raw->mnemonic == ZYDIS_MNEMONIC_INT3 ||
			 raw->mnemonic == ZYDIS_MNEMONIC_UD2 ||
			 raw->mnemonic == ZYDIS_MNEMONIC_UD1 ||
			 raw->mnemonic == ZYDIS_MNEMONIC_UD0 || raw->mnemonic == ZYDIS_MNEMONIC_HLT,
		.condition = condition_of(raw->mnemonic),
	};
	insn->leaves_kernel =
		insn->kind == INSN_RETURN && (raw->mnemonic != ZYDIS_MNEMONIC_RET ||
					      raw->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR);
	find_moves(raw, ops, insn->moves);
	for (const ZydisDecodedOperand *op = ops; op < ops + raw->operand_count; op++) {
		u8 reg = op->type == ZYDIS_OPERAND_TYPE_REGISTER ? dwarf_number(op->reg.value) :
								   NO_REG;

		if (op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && op->imm.is_relative)
			insn->target = address + raw->length + op->imm.value.u;
		if (reg < NR_REGS && (op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			insn->written |= BIT(reg);
	}
}

bool x86_64_decode(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	ZydisDecodedOperand ops[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction raw;
	ZydisDecoder decoder;

	if (x86_64_decode_common(code, size, address, insn))
		return true;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!size || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &raw, ops)))
		return false;
	x86_64_describe(&raw, ops, address, insn);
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
		if (llabs(distance) < MAX_LIKELY_CALL_DISTANCE)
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
