// SPDX-License-Identifier: GPL-2.0-only
/*
 * Nine in ten instructions of compiled code have one of a few dozen opcodes, and no prefix but REX.
 * Zydis takes twenty times as long for them as this file does, and their displacements vary too much
 * for a cache. The result is exactly that of x86_64_describe(), which handles all other instructions,
 * including most ways to set SP or the frame pointer.
 */
#include "arch/x86_64/x86_64.h"
#include "base/cursor.h"

#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8

/* After the escape byte 0x0f. */
#define ESCAPED(opcode) (0x100 | (opcode))

/* The operations of opcodes 0x00 to 0x3f, and of the groups 0x80 to 0x83. */
enum {
	ALU_ADD,
	ALU_OR,
	ALU_ADC,
	ALU_SBB,
	ALU_AND,
	ALU_SUB,
	ALU_XOR,
	ALU_CMP
};

/* A register, or memory if @reg is NO_REG. All numbers are DWARF's. */
struct modrm_operand {
	u8 reg;
	u8 base;
	u8 index;
	bool scaled;
	s32 displacement;
};

struct insn_decoder {
	struct cursor cur;
	u8 rex;
	u8 group; /* the middle of the ModRM byte, where it extends the opcode */
	struct modrm_operand reg;
	struct modrm_operand rm;
	struct insn *insn;
};

static inline u8 register_of(const struct insn_decoder *decoder, u8 bits, u8 rex_bit)
{
	static const u8 by_encoding[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
					  R8,  R9,  R10, R11, R12, R13, R14, R15 };

	return by_encoding[(bits & 7) | (decoder->rex & rex_bit ? 8 : 0)];
}

static inline s32 read_signed(struct insn_decoder *decoder, bool is_byte)
{
	return is_byte ? (s8)cursor_u8(&decoder->cur) : (s32)cursor_u32(&decoder->cur);
}

static inline void read_operands(struct insn_decoder *decoder)
{
	u8 modrm = cursor_u8(&decoder->cur), mod = modrm >> 6, base = modrm & 7;
	struct modrm_operand *rm = &decoder->rm;

	decoder->group = modrm >> 3 & 7;
	decoder->reg.reg = register_of(decoder, decoder->group, REX_R);
	*rm = (struct modrm_operand){ .reg = NO_REG, .base = NO_REG, .index = NO_REG };
	if (mod == 3) {
		rm->reg = register_of(decoder, base, REX_B);
		return;
	}
	if (base == 4) {
		u8 sib = cursor_u8(&decoder->cur), index = register_of(decoder, sib >> 3, REX_X);

		rm->index = index == RSP ? NO_REG : index;
		rm->scaled = sib >> 6;
		base = sib & 7;
	}
	if (mod || base != 5)
		rm->base = register_of(decoder, base, REX_B);
	if (mod || base == 5)
		rm->displacement = read_signed(decoder, mod == 1);
}

/* The operand's register, if the instruction takes all 64 bits of it. */
static inline u8 whole_register(const struct insn_decoder *decoder, const struct modrm_operand *op)
{
	return decoder->rex & REX_W ? op->reg : NO_REG;
}

/* A load of @reg from memory, or a store to it. Only a store may have NO_REG. */
static inline void transfer(struct insn_decoder *decoder, enum move_kind kind, u8 reg)
{
	const struct modrm_operand *op = &decoder->rm;

	if (op->base != NO_REG && op->index == NO_REG)
		decoder->insn->moves[0] = insn_move(kind, reg, op->base, op->displacement);
	else if (reg != NO_REG)
		decoder->insn->moves[0] =
			insn_move(kind == MOVE_LOAD ? MOVE_FILL : MOVE_SPILL, reg, reg, 0);
}

static inline bool write_register(struct insn_decoder *decoder, u8 reg)
{
	decoder->insn->written = BIT(reg);
	return reg != RSP && reg != RBP;
}

/* Writes a value that is not followed. */
static inline bool clobber(struct insn_decoder *decoder, const struct modrm_operand *to)
{
	if (to->reg != NO_REG)
		return write_register(decoder, to->reg);
	transfer(decoder, MOVE_STORE, NO_REG);
	return true;
}

static inline bool decode_mov(struct insn_decoder *decoder, const struct modrm_operand *to,
			      const struct modrm_operand *source)
{
	if (to->reg == NO_REG) {
		transfer(decoder, MOVE_STORE, whole_register(decoder, source));
		return true;
	}
	if (decoder->rex & REX_W && source->reg == NO_REG)
		transfer(decoder, MOVE_LOAD, to->reg);
	else if (decoder->rex & REX_W)
		decoder->insn->moves[0] = insn_move(MOVE_COPY, to->reg, source->reg, 0);
	return write_register(decoder, to->reg);
}

static inline bool decode_mov_constant(struct insn_decoder *decoder, u8 reg)
{
	s32 value = read_signed(decoder, false);

	if (value >= 0 || decoder->rex & REX_W)
		decoder->insn->moves[0] = insn_move(MOVE_CONSTANT, reg, reg, value);
	return write_register(decoder, reg);
}

static inline bool decode_lea(struct insn_decoder *decoder)
{
	const struct modrm_operand *op = &decoder->rm;
	struct insn_move *move = &decoder->insn->moves[0];

	if (decoder->rex & REX_W && op->base != NO_REG) {
		*move = insn_move(op->index == NO_REG ? MOVE_COPY : MOVE_ADD, decoder->reg.reg,
				  op->base, op->displacement);
		move->index = op->scaled ? NO_REG : op->index;
	}
	return op->reg == NO_REG && write_register(decoder, decoder->reg.reg);
}

static inline bool decode_alu(struct insn_decoder *decoder, u8 operation,
			      const struct modrm_operand *to, const struct modrm_operand *source)
{
	u8 reg = whole_register(decoder, to);

	if (operation == ALU_CMP)
		return to->reg != RSP && source->reg != RSP;
	if (reg != NO_REG && (operation == ALU_ADD || operation == ALU_SUB))
		decoder->insn->moves[0] =
			(struct insn_move){ .kind = operation == ALU_ADD ? MOVE_ADD : MOVE_SUBTRACT,
					    .reg = reg,
					    .base = reg,
					    .index = source->reg };
	return clobber(decoder, to);
}

static inline bool decode_alu_constant(struct insn_decoder *decoder, s32 value)
{
	u8 operation = decoder->group, reg = whole_register(decoder, &decoder->rm);
	struct insn_move *move = &decoder->insn->moves[0];

	if (operation == ALU_CMP)
		return true;
	if (!value || value == INT32_MIN)
		return false;
	if (reg != NO_REG && (operation == ALU_ADD || operation == ALU_SUB)) {
		*move = insn_move(MOVE_COPY, reg, reg, operation == ALU_ADD ? value : -value);
		decoder->insn->sp_change = reg == RSP ? move->offset : 0;
		decoder->insn->written = BIT(reg);
		return true;
	}
	if (reg != NO_REG && operation == ALU_AND && value < 0)
		*move = insn_move(MOVE_ALIGN, reg, reg, -value);
	return clobber(decoder, &decoder->rm);
}

static inline bool decode_with_operands(struct insn_decoder *decoder, unsigned int opcode)
{
	const struct modrm_operand *reg = &decoder->reg, *rm = &decoder->rm;

	read_operands(decoder);
	if (opcode < 0x40 && (opcode & 5) == 1)
		return opcode & 2 ? decode_alu(decoder, opcode >> 3, reg, rm) :
				    decode_alu(decoder, opcode >> 3, rm, reg);
	switch (opcode) {
	case 0x89:
		return decode_mov(decoder, rm, reg);
	case 0x8b:
		return decode_mov(decoder, reg, rm);
	case 0x8d:
		return decode_lea(decoder);
	case 0x81:
	case 0x83:
		return decode_alu_constant(decoder, read_signed(decoder, opcode == 0x83));
	case 0x80: /* cmpb $n */
		return cursor_take(&decoder->cur, 1) && decoder->group == ALU_CMP;
	case 0xf6: /* test $n */
	case 0xf7:
		return cursor_take(&decoder->cur, opcode == 0xf6 ? 1 : 4) && !decoder->group;
	case 0xc6: /* mov $n */
	case 0xc7:
		if (rm->reg != NO_REG)
			return opcode == 0xc7 && !decoder->group &&
			       decode_mov_constant(decoder, rm->reg);
		return cursor_take(&decoder->cur, opcode == 0xc6 ? 1 : 4) && !decoder->group &&
		       clobber(decoder, rm);
	case 0xc1: /* shifts and rotations */
		return cursor_take(&decoder->cur, 1) && rm->reg != NO_REG && clobber(decoder, rm);
	case 0xff: /* inc, dec and call */
		if (decoder->group != 2)
			return decoder->group < 2 && clobber(decoder, rm);
		*decoder->insn = (struct insn){ .kind = INSN_CALL, .written = BIT(RSP) };
		return true;
	case 0x63: /* movslq */
	case ESCAPED(0x40)... ESCAPED(0x4f): /* cmov */
	case ESCAPED(0xaf): /* imul */
	case ESCAPED(0xb6): /* movzb, movzw, movsb and movsw */
	case ESCAPED(0xb7):
	case ESCAPED(0xbe):
	case ESCAPED(0xbf):
		return clobber(decoder, reg);
	case 0x88: /* stores of a byte, by movups and by movaps */
	case ESCAPED(0x11):
	case ESCAPED(0x29):
		return rm->reg == NO_REG && clobber(decoder, rm);
	case 0x38: /* comparisons and tests */
	case 0x3a:
	case 0x84:
	case 0x85:
	case ESCAPED(0x10): /* loads by movups and movaps, and xorps */
	case ESCAPED(0x28):
	case ESCAPED(0x57):
		return true;
	default:
		return false;
	}
}

static inline bool decode_branch(struct insn_decoder *decoder, unsigned int opcode,
				 enum insn_kind kind, bool is_short)
{
	decoder->insn->kind = kind;
	decoder->insn->written = kind == INSN_CALL ? BIT(RSP) : 0;
	decoder->insn->target = read_signed(decoder, is_short);
	if (kind == INSN_BRANCH && (opcode & 0xe) == 0x4)
		decoder->insn->condition = opcode & 1 ? CONDITION_NOT_EQUAL : CONDITION_EQUAL;
	return true;
}

static inline bool decode_push_or_pop(struct insn_decoder *decoder, bool pops, u8 reg)
{
	struct insn *insn = decoder->insn;

	insn->kind = pops && reg == RBP ? INSN_POP_FRAME : INSN_OTHER;
	insn->written = BIT(RSP) | (pops ? BIT(reg) : 0);
	insn->sp_change = pops ? 8 : -8;
	insn->moves[0] = insn_move(pops ? MOVE_LOAD : MOVE_STORE, reg, RSP, pops ? 0 : -8);
	return reg != RSP;
}

/* Returns false if @opcode is not a direct call or jump. The target is relative to its end. */
static inline bool decode_direct_branch(struct insn_decoder *decoder, unsigned int opcode)
{
	switch (opcode) {
	case 0x70 ... 0x7f:
	case ESCAPED(0x80)... ESCAPED(0x8f):
		return decode_branch(decoder, opcode, INSN_BRANCH, opcode < 0x80);
	case 0xe8:
		return decode_branch(decoder, opcode, INSN_CALL, false);
	case 0xe9:
	case 0xeb:
		return decode_branch(decoder, opcode, INSN_JUMP, opcode == 0xeb);
	default:
		return false;
	}
}

static inline bool decode_other(struct insn_decoder *decoder, unsigned int opcode)
{
	switch (opcode) {
	case 0x50 ... 0x5f:
		return decode_push_or_pop(decoder, opcode & 8, register_of(decoder, opcode, REX_B));
	case 0xb8 ... 0xbf:
		return !(decoder->rex & REX_W) &&
		       decode_mov_constant(decoder, register_of(decoder, opcode, REX_B));
	case 0x3c: /* cmp and test of the accumulator */
	case 0x3d:
	case 0xa8:
	case 0xa9:
		return cursor_take(&decoder->cur, opcode & 1 ? 4 : 1);
	case 0xc3:
		*decoder->insn =
			(struct insn){ .kind = INSN_RETURN, .written = BIT(RSP), .sp_change = 8 };
		return true;
	case 0xcc: /* int3 and ud2 */
	case ESCAPED(0x0b):
		*decoder->insn = (struct insn){ .kind = INSN_PAD, .traps = true };
		return true;
	default:
		return decode_with_operands(decoder, opcode);
	}
}

bool x86_64_decode_common(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	struct insn_decoder decoder = { .cur = cursor_over(code, size), .insn = insn };
	unsigned int opcode = cursor_u8(&decoder.cur);

	if (opcode >> 4 == 0x4) {
		decoder.rex = opcode;
		opcode = cursor_u8(&decoder.cur);
	}
	if (opcode == 0x0f)
		opcode = ESCAPED(cursor_u8(&decoder.cur));
	*insn = (struct insn){};
	if (decode_direct_branch(&decoder, opcode))
		insn->target += address + (decoder.cur.pos - code);
	else if (!decode_other(&decoder, opcode))
		return false;
	insn->size = decoder.cur.pos - code;
	return !decoder.cur.failed;
}
