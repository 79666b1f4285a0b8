// SPDX-License-Identifier: GPL-2.0-only
/*
 * RISC-V 64, with compressed instructions. The major opcode says whether an instruction writes an
 * integer register, so most extensions need no word here.
 */
#include "arch/riscv64/riscv64.h"

#define SHORT_SIZE 2
#define LONG_SIZE 4
#define DOUBLEWORD 3
#define ECALL 0x00000073
#define EBREAK 0x00100073
#define SRET 0x10200073
#define UNIMP 0xc0001073

enum opcode {
	OP_LOAD = 0x03,
	OP_IMMEDIATE = 0x13,
	OP_AUIPC = 0x17,
	OP_IMMEDIATE_32 = 0x1b,
	OP_STORE = 0x23,
	OP_ATOMIC = 0x2f,
	OP_REGISTER = 0x33,
	OP_LUI = 0x37,
	OP_REGISTER_32 = 0x3b,
	OP_FLOAT = 0x53,
	OP_VECTOR = 0x57,
	OP_BRANCH = 0x63,
	OP_JALR = 0x67,
	OP_JAL = 0x6f,
	OP_SYSTEM = 0x73,
};

static void write_register(struct insn *insn, u8 reg)
{
	insn->written = BIT(reg) & ~BIT(ZERO);
}

static void write_move(struct insn *insn, struct insn_move move)
{
	write_register(insn, move.reg);
	if (move.reg != ZERO)
		insn->moves[0] = move;
}

static void add_immediate(struct insn *insn, u8 to, u8 from, s32 value)
{
	write_move(insn, insn_move(from == ZERO ? MOVE_CONSTANT : MOVE_COPY, to, from, value));
	if (to == ZERO)
		insn->kind = INSN_PAD;
	else if (from == SP && to == SP)
		insn->sp_change = value;
	else if (from == SP && to == FP)
		insn->kind = INSN_SET_FRAME;
}

static void add_register(struct insn *insn, enum move_kind kind, u8 to, u8 from, u8 index)
{
	if (index == ZERO || (from == ZERO && kind == MOVE_ADD))
		add_immediate(insn, to, from | index, 0);
	else if (from == ZERO)
		write_register(insn, to);
	else
		write_move(insn, (struct insn_move){ kind, to, from, index, 0 });
}

static void and_immediate(struct insn *insn, u8 to, u8 from, s32 mask)
{
	if (mask < 0 && from != ZERO)
		write_move(insn, insn_move(MOVE_ALIGN, to, from, -mask));
	else
		write_register(insn, to);
}

static void load(struct insn *insn, u8 reg, u8 base, s32 offset)
{
	write_move(insn, insn_move(MOVE_LOAD, reg, base, offset));
	if (reg == FP && base == SP)
		insn->kind = INSN_POP_FRAME;
}

static void store(struct insn *insn, u8 reg, u8 base, s32 offset)
{
	insn->moves[0] = insn_move(MOVE_STORE, reg == ZERO ? NO_REG : reg, base, offset);
}

/*
 * A jump that links to another register than ra calls a helper that may build the frame, as with
 * -msave-restore, or leaves a PLT stub. Either way the code cannot be followed past it.
 */
static void jump(struct insn *insn, u8 link, u64 target)
{
	insn->kind = link == RA ? INSN_CALL : INSN_JUMP;
	insn->target = link == RA || link == ZERO ? target : 0;
	write_register(insn, link);
}

static void jump_register(struct insn *insn, u8 link, u8 base)
{
	jump(insn, link, 0);
	if (link == ZERO && base == RA)
		insn->kind = INSN_RETURN;
}

static void branch(struct insn *insn, u64 target)
{
	insn->kind = INSN_BRANCH;
	insn->target = target;
}

static s64 branch_distance(u32 word)
{
	return signed_field(word, 31, 1) * 4096 +
	       (field(word, 7, 1) << 11 | field(word, 25, 6) << 5 | field(word, 8, 4) << 1);
}

static s64 jump_distance(u32 word)
{
	return signed_field(word, 31, 1) * (1 << 20) +
	       (field(word, 12, 8) << 12 | field(word, 20, 1) << 11 | field(word, 21, 10) << 1);
}

static void decode_system(u32 word, struct insn *insn)
{
	if (word == ECALL) {
		insn->kind = INSN_SYSCALL;
	} else if (word == EBREAK || word == UNIMP) {
		insn_set_trap(insn);
	} else if (word == SRET) {
		insn->kind = INSN_RETURN;
		insn->leaves_kernel = true;
	} else {
		write_register(insn, field(word, 7, 5));
	}
}

/* Comparisons, conversions and moves to an integer; and the move of an integer to a float. */
static void decode_float(u32 word, struct insn *insn)
{
	u8 operation = field(word, 27, 5), to = field(word, 7, 5), from = field(word, 15, 5);

	if ((word & 0xfff0707f) == 0xe2000053)
		write_move(insn, insn_move(MOVE_FILL, to, to, 0));
	else if ((word & 0xfff0707f) == 0xf2000053)
		insn->moves[0] = insn_move(MOVE_SPILL, from, from, 0);
	else if (operation == 0x14 || operation == 0x18 || operation == 0x1c)
		write_register(insn, to);
}

static void decode_arithmetic(u32 word, struct insn *insn)
{
	u8 to = field(word, 7, 5), from = field(word, 15, 5), function = field(word, 12, 3);
	s32 value = (s32)signed_field(word, 20, 12);
	bool immediate = field(word, 0, 7) == OP_IMMEDIATE;

	if (immediate && function == 0)
		add_immediate(insn, to, from, value);
	else if (immediate && function == 7)
		and_immediate(insn, to, from, value);
	else if ((word & 0xbe00707f) == OP_REGISTER)
		add_register(insn, field(word, 30, 1) ? MOVE_SUBTRACT : MOVE_ADD, to, from,
			     field(word, 20, 5));
	else if ((word & 0x707f) == OP_IMMEDIATE_32 && from == to && value) /* ends a constant */
		add_immediate(insn, to, from, value);
	else
		write_register(insn, to);
}

static void decode_long(u32 word, u64 address, struct insn *insn)
{
	u8 to = field(word, 7, 5), from = field(word, 15, 5), function = field(word, 12, 3);

	switch (field(word, 0, 7)) {
	case OP_LOAD:
		if (function == DOUBLEWORD)
			load(insn, to, from, (s32)signed_field(word, 20, 12));
		else
			write_register(insn, to);
		break;
	case OP_STORE:
		if (function == DOUBLEWORD)
			store(insn, field(word, 20, 5), from,
			      (s32)signed_field(word, 25, 7) * 32 + to);
		break;
	case OP_IMMEDIATE:
	case OP_IMMEDIATE_32:
	case OP_REGISTER:
	case OP_REGISTER_32:
	case OP_AUIPC:
	case OP_ATOMIC:
		decode_arithmetic(word, insn);
		break;
	case OP_LUI:
		add_immediate(insn, to, ZERO, (s32)(word & 0xfffff000));
		break;
	case OP_FLOAT:
		decode_float(word, insn);
		break;
	case OP_VECTOR: /* vsetvl, and vmv.x.s and the like */
		if (function == 7 || (function == 2 && field(word, 26, 6) == 0x10))
			write_register(insn, to);
		break;
	case OP_BRANCH:
		branch(insn, address + branch_distance(word));
		break;
	case OP_JALR:
		jump_register(insn, to, from);
		break;
	case OP_JAL:
		jump(insn, to, address + jump_distance(word));
		break;
	case OP_SYSTEM:
		decode_system(word, insn);
		break;
	default:
		break;
	}
}

/* The short encodings of three bits name s0 to a5. */
static u8 short_register(u16 half, unsigned int low)
{
	return FP + field(half, low, 3);
}

static void decode_quadrant_0(u16 half, struct insn *insn)
{
	s32 offset = (s32)(field(half, 5, 2) << 6 | field(half, 10, 3) << 3);
	u8 reg = short_register(half, 2), base = short_register(half, 7);
	u8 function = field(half, 13, 3);

	if (!half)
		insn_set_trap(insn);
	else if (function == 0) /* c.addi4spn */
		add_immediate(insn, reg, SP,
			      (s32)(field(half, 7, 4) << 6 | field(half, 11, 2) << 4 |
				    field(half, 5, 1) << 3 | field(half, 6, 1) << 2));
	else if (function == 3)
		load(insn, reg, base, offset);
	else if (function == 7)
		store(insn, reg, base, offset);
	else if (function == 2 || (function == 4 && !field(half, 11, 2))) /* c.lw; Zcb's loads */
		write_register(insn, reg);
}

static s64 short_jump_distance(u16 half)
{
	return signed_field(half, 12, 1) * 2048 +
	       (field(half, 8, 1) << 10 | field(half, 9, 2) << 8 | field(half, 6, 1) << 7 |
		field(half, 7, 1) << 6 | field(half, 2, 1) << 5 | field(half, 11, 1) << 4 |
		field(half, 3, 3) << 1);
}

static s64 short_branch_distance(u16 half)
{
	return signed_field(half, 12, 1) * 256 + (field(half, 5, 2) << 6 | field(half, 2, 1) << 5 |
						  field(half, 10, 2) << 3 | field(half, 3, 2) << 1);
}

/* c.addi16sp */
static s32 short_frame_size(u16 half)
{
	return (s32)(signed_field(half, 12, 1) * 512 +
		     (field(half, 3, 2) << 7 | field(half, 5, 1) << 6 | field(half, 2, 1) << 5 |
		      field(half, 6, 1) << 4));
}

static void decode_quadrant_1(u16 half, u64 address, struct insn *insn)
{
	s32 value = (s32)(signed_field(half, 12, 1) * 32 + field(half, 2, 5));
	u8 to = field(half, 7, 5), reg = short_register(half, 7), function = field(half, 13, 3);

	if (function == 0 || (function == 1 && value)) /* c.addi, c.addiw */
		add_immediate(insn, to, to, value);
	else if (function == 1)
		write_register(insn, to);
	else if (function == 2)
		add_immediate(insn, to, ZERO, value);
	else if (function == 3 && to == SP)
		add_immediate(insn, SP, SP, short_frame_size(half));
	else if (function == 3) /* c.lui */
		add_immediate(insn, to, ZERO, value * 4096);
	else if (function == 4 && field(half, 10, 2) == 2)
		and_immediate(insn, reg, reg, value);
	else if ((half & 0xfc63) == 0x8c01)
		add_register(insn, MOVE_SUBTRACT, reg, reg, short_register(half, 2));
	else if (function == 4)
		write_register(insn, reg);
	else if (function == 5)
		jump(insn, ZERO, address + short_jump_distance(half));
	else
		branch(insn, address + short_branch_distance(half));
}

static void decode_quadrant_2(u16 half, struct insn *insn)
{
	u8 to = field(half, 7, 5), from = field(half, 2, 5), function = field(half, 13, 3);
	bool second = field(half, 12, 1);

	if (function == 0 || function == 2) /* c.slli, c.lwsp */
		write_register(insn, to);
	else if (function == 3)
		load(insn, to, SP,
		     (s32)(field(half, 2, 3) << 6 | second << 5 | field(half, 5, 2) << 3));
	else if (function == 7)
		store(insn, from, SP, (s32)(field(half, 7, 3) << 6 | field(half, 10, 3) << 3));
	else if (function == 4 && from != ZERO) /* c.mv, c.add */
		add_register(insn, MOVE_ADD, to, second ? to : ZERO, from);
	else if (function == 4 && to != ZERO) /* c.jr, c.jalr */
		jump_register(insn, second ? RA : ZERO, to);
	else if (function == 4)
		insn_set_trap(insn);
}

bool riscv64_decode(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	struct cursor cur = cursor_over(code, size);
	u32 word = cursor_u16(&cur), quadrant = field(word, 0, 2);

	if (quadrant == 3)
		word |= (u32)cursor_u16(&cur) << 16;
	if (cur.failed || address % SHORT_SIZE || field(word, 0, 5) == 0x1f)
		return false;
	*insn = (struct insn){ .size = quadrant == 3 ? LONG_SIZE : SHORT_SIZE };
	if (quadrant == 0)
		decode_quadrant_0(word, insn);
	else if (quadrant == 1)
		decode_quadrant_1(word, address, insn);
	else if (quadrant == 2)
		decode_quadrant_2(word, insn);
	else
		decode_long(word, address, insn);
	return true;
}

/* A far call is "auipc ra" and "jalr ra", which together name its target. */
static void resolve_far_call(const u8 *code, size_t size, u64 end_address, struct insn *insn)
{
	const size_t pair_size = 2 * (size_t)LONG_SIZE;
	struct cursor cur = cursor_over(code, size);
	u32 auipc, jalr;

	cursor_take(&cur, size - pair_size);
	auipc = cursor_u32(&cur);
	jalr = cursor_u32(&cur);
	if (field(auipc, 0, 7) == OP_AUIPC && field(jalr, 0, 7) == OP_JALR &&
	    field(auipc, 7, 5) == field(jalr, 15, 5))
		insn->target = end_address - pair_size + (s32)(auipc & 0xfffff000) +
			       signed_field(jalr, 20, 12);
}

bool riscv64_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn)
{
	for (size_t length = LONG_SIZE; length; length -= SHORT_SIZE) {
		if (size < length ||
		    !riscv64_decode(code + size - length, length, end_address - length, insn) ||
		    insn->kind != INSN_CALL || insn->size != length)
			continue;
		if (length == LONG_SIZE)
			resolve_far_call(code, size, end_address, insn);
		return true;
	}
	return false;
}
