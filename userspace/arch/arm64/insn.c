// SPDX-License-Identifier: GPL-2.0-only
/*
 * arm64. An unwinder needs only the flow of control and the general registers that an instruction
 * writes, and the encoding groups of the architecture give both with a few masks. Of the SVE and
 * SME instructions, only those that move SP are known to write a general register.
 */
#include "arch/arm64/arm64.h"
#include "arch/bit_field.h"
#include "base/cursor.h"

/* The bit of the register named at @low, where 31 is the zero register. */
static u64 register_bit(u32 word, unsigned int low)
{
	return BIT(field(word, low, 5)) & ~BIT(SP);
}

static void decode_hint(u32 word, struct insn *insn)
{
	u32 hint = field(word, 5, 7);

	insn->authenticates = hint == 7 || (hint & ~7U) == 24; /* xpaclri, paciasp, autiasp... */
	if (hint == 0 || (hint & ~6U) == 32) /* nop, bti */
		insn->kind = INSN_PAD;
	else if (insn->authenticates)
		insn->written = BIT(LR);
	else if ((hint & ~6U) == 8) /* pacia1716 and the like */
		insn->written = BIT(17);
}

static void decode_control(u32 word, u64 address, struct insn *insn)
{
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		insn->kind = word >> 31 ? INSN_CALL : INSN_JUMP;
		insn->target = address + signed_field(word, 0, 26) * INSN_SIZE;
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
		insn->kind = INSN_BRANCH; /* b.cond, cbz, cbnz */
		insn->target = address + signed_field(word, 5, 19) * INSN_SIZE;
		if ((word & 0xff00000e) == 0x54000000)
			insn->condition = field(word, 0, 1) ? CONDITION_NOT_EQUAL : CONDITION_EQUAL;
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
		insn->kind = INSN_BRANCH;
		insn->target = address + signed_field(word, 5, 14) * INSN_SIZE;
	} else if ((word & 0xfe1ff000) == 0xd61f0000) { /* br, blr, ret, eret, with a key or not */
		u32 operation = field(word, 21, 3);

		insn->kind = operation == 0 ? INSN_JUMP : operation == 1 ? INSN_CALL : INSN_RETURN;
		insn->leaves_kernel = operation >= 4;
	} else if ((word & 0xffe0001f) == SVC_0) {
		insn->kind = INSN_SYSCALL;
	} else if ((word & 0xffe0001f) == BRK_0) {
		insn_set_trap(insn);
	} else if ((word & 0xfffff01f) == 0xd503201f) {
		decode_hint(word, insn);
	} else if ((word & 0xffe00000) == 0xd5200000) { /* mrs, sysl */
		insn->written = register_bit(word, 0);
	}
	if (insn->kind == INSN_CALL)
		insn->written = BIT(LR);
}

/* The immediate of a logical instruction: a rotated run of ones. 0 if the pattern repeats. */
static u64 logical_immediate(u32 word)
{
	u32 width = field(word, 31, 1) ? 64 : 32, ones = field(word, 10, 6) + 1;
	u32 rotation = field(word, 16, 6) % width;
	u64 run;

	if (field(word, 22, 1) != field(word, 31, 1) || ones >= width)
		return 0;
	run = BIT(ones) - 1;
	return (run >> rotation | run << (width - rotation) % width) & UINT64_MAX >> (64 - width);
}

static struct insn_move small_move(enum move_kind kind, u8 reg, u8 base, u64 value)
{
	return value && value <= INT32_MAX ? insn_move(kind, reg, base, value) :
					     (struct insn_move){};
}

/* The size of a large frame is built with mov and movk, and SP is realigned with and. */
static struct insn_move move_of_immediate(u32 word)
{
	u32 to = field(word, 0, 5), from = field(word, 5, 5), shift = field(word, 21, 2) * 16;
	u64 value = (u64)field(word, 5, 16) << shift;

	if ((word & 0xff800000) == 0x92000000 && from != SP) /* and */
		return small_move(MOVE_ALIGN, to, from, -logical_immediate(word));
	if ((word & 0x7f8003e0) == 0x320003e0) /* orr with the zero register */
		return small_move(MOVE_CONSTANT, to, to, logical_immediate(word));
	if ((word & 0x7f800000) == 0x52800000 && to != SP) /* movz */
		return small_move(MOVE_CONSTANT, to, to, value);
	if ((word & 0xff800000) == 0x92800000 && to != SP && value <= INT32_MAX) /* movn */
		return insn_move(MOVE_CONSTANT, to, to, ~value);
	if ((word & 0x7f800000) == 0x72800000 && to != SP && shift == 16) /* movk */
		return small_move(MOVE_UPPER_HALF, to, to, value);
	return (struct insn_move){};
}

static void decode_immediate(u32 word, struct insn *insn)
{
	u32 to = field(word, 0, 5), from = field(word, 5, 5), group = field(word, 23, 3);
	bool add = group == 2 && !field(word, 29, 1);
	bool logical = group == 4 && field(word, 29, 2) != 3;
	s64 amount = field(word, 10, 12) << (field(word, 22, 1) * 12);

	/* The forms that set no flags may write SP. */
	insn->written = add || logical ? BIT(to) : register_bit(word, 0);
	if (field(word, 30, 1))
		amount = -amount;
	if (add && field(word, 31, 1))
		insn->moves[0] = insn_move(MOVE_COPY, to, from, amount);
	else
		insn->moves[0] = move_of_immediate(word);
	if (add && from == SP && to == SP)
		insn->sp_change = amount;
	if (add && from == SP && to == FP)
		insn->kind = INSN_SET_FRAME;
}

/* add and sub of 64 bits. Only the forms with an extended register take SP. */
static struct insn_move move_of_sum(u32 word)
{
	u32 to = field(word, 0, 5), from = field(word, 5, 5), index = field(word, 16, 5);
	bool extended = field(word, 21, 1), sets_flags = field(word, 29, 1);
	bool plain = index != SP && (extended ? field(word, 10, 5) == 0x18 : !field(word, 10, 6));

	if (extended && sets_flags && to == SP && from == SP && plain && field(word, 30, 1))
		return insn_move(MOVE_COMPARE, index, SP, 0);
	if ((to == SP && (sets_flags || !extended)) || (from == SP && !extended))
		return (struct insn_move){};
	return (struct insn_move){ .kind = field(word, 30, 1) ? MOVE_SUBTRACT : MOVE_ADD,
				   .reg = to,
				   .base = from,
				   .index = plain ? index : NO_REG };
}

static void decode_register(u32 word, struct insn *insn)
{
	if ((word & 0x3fe00000) == 0x0b200000) /* add and sub, extended, may write SP */
		insn->written = BIT(field(word, 0, 5));
	else if ((word & 0x1fe00000) != 0x1a400000) /* ccmp and ccmn write only the flags */
		insn->written = register_bit(word, 0);
	if ((word & 0xffe0ffe0) == 0xaa0003e0 && insn->written && register_bit(word, 16)) /* mov */
		insn->moves[0] = insn_move(MOVE_COPY, field(word, 0, 5), field(word, 16, 5), 0);
	else if ((word & 0x9f000000) == 0x8b000000)
		insn->moves[0] = move_of_sum(word);
}

static void write_back(u32 word, s64 amount, struct insn *insn)
{
	insn->written |= BIT(field(word, 5, 5));
	if (field(word, 5, 5) == SP)
		insn->sp_change = amount;
}

/* A load or store of the 64-bit register named at @low. */
static struct insn_move transfer(u32 word, unsigned int low, s64 offset)
{
	bool load = field(word, 22, 1);
	u8 reg = register_bit(word, low) ? field(word, low, 5) : NO_REG;

	if (load && reg == NO_REG)
		return (struct insn_move){};
	return insn_move(load ? MOVE_LOAD : MOVE_STORE, reg, field(word, 5, 5), offset);
}

/* The register that bits 0 or 5 name goes to a place that we do not follow, or comes from one. */
static struct insn_move spill_or_fill(u32 word, unsigned int low, bool fills)
{
	u8 reg = field(word, low, 5);

	return reg == SP ? (struct insn_move){} :
			   insn_move(fills ? MOVE_FILL : MOVE_SPILL, reg, reg, 0);
}

static void decode_exclusive(u32 word, struct insn *insn)
{
	bool ordered = field(word, 23, 1), load = field(word, 22, 1), pair = field(word, 21, 1);

	if (pair && !ordered && !field(word, 31, 1)) /* casp */
		insn->written = (register_bit(word, 16) * 3) & ~BIT(SP);
	else if ((pair && ordered) || (!load && !ordered)) /* cas, or the status of stxr */
		insn->written = register_bit(word, 16);
	else if (load)
		insn->written = register_bit(word, 0) | (pair ? register_bit(word, 10) : 0);
}

static void decode_pair(u32 word, bool vector, struct insn *insn)
{
	u32 width = field(word, 30, 2);
	s64 scale = vector ? 4 << width : width == 2 ? 8 : 4;
	s64 offset = field(word, 23, 2) == 1 ? 0 : signed_field(word, 15, 7) * scale;

	if (!vector && width == 2) {
		insn->moves[0] = transfer(word, 0, offset);
		insn->moves[1] = transfer(word, 10, offset + scale);
	}
	if (!vector && field(word, 22, 1))
		insn->written = register_bit(word, 0) | register_bit(word, 10);
	if (field(word, 23, 1))
		write_back(word, signed_field(word, 15, 7) * scale, insn);
}

static void decode_single(u32 word, bool vector, struct insn *insn)
{
	bool unsigned_offset = field(word, 24, 1);
	bool immediate = !unsigned_offset && !field(word, 21, 1);
	bool special = !unsigned_offset && !immediate && field(word, 10, 2) != 2;
	bool prefetch = field(word, 30, 2) == 3 && field(word, 22, 2) == 2;
	bool whole = !vector && field(word, 30, 2) == 3 && !field(word, 23, 1);

	if (whole && unsigned_offset)
		insn->moves[0] = transfer(word, 0, field(word, 10, 12) * sizeof(u64));
	else if (whole && immediate)
		insn->moves[0] =
			transfer(word, 0, field(word, 10, 2) == 1 ? 0 : signed_field(word, 12, 9));
	else if (whole && !special)
		insn->moves[0] = spill_or_fill(word, 0, field(word, 22, 1));
	/* The special ones are the atomics, ldraa and ldrab. */
	if (!vector && (special || (field(word, 22, 2) && !prefetch)))
		insn->written = register_bit(word, 0);
	if (immediate && field(word, 10, 1))
		write_back(word, signed_field(word, 12, 9), insn);
	else if (special && field(word, 10, 2) == 3)
		write_back(word, 0, insn);
}

static void decode_memory(u32 word, struct insn *insn)
{
	bool vector = field(word, 26, 1), literal = (word & 0x3b000000) == 0x18000000;

	if ((word & 0x3f000000) == 0x08000000)
		decode_exclusive(word, insn);
	else if ((word & 0xbe800000) == 0x0c800000) /* ld1, st1 and the like, post-indexed */
		write_back(word, 0, insn);
	else if (literal && !vector && field(word, 30, 2) != 3)
		insn->written = register_bit(word, 0);
	else if ((word & 0x3f200c00) == 0x19000000 && field(word, 22, 2)) /* ldapur */
		insn->written = register_bit(word, 0);
	else if (field(word, 28, 2) == 2)
		decode_pair(word, vector, insn);
	else if (field(word, 28, 2) == 3)
		decode_single(word, vector, insn);

	if (!literal && (insn->written & BIT(FP)) && field(word, 5, 5) == SP)
		insn->kind = INSN_POP_FRAME;
}

/* Conversions to an integer, and moves out of a vector. */
static void decode_vector(u32 word, struct insn *insn)
{
	bool converts = (word & 0x7f20fc00) == 0x1e200000 || (word & 0x7f200000) == 0x1e000000;
	u32 operation = field(word, 16, 3);

	if ((converts && operation != 2 && operation != 3 && operation != 7) ||
	    (word & 0xbfe0ec00) == 0x0e002c00)
		insn->written = register_bit(word, 0);
	/* fmov, umov and ins of 64 bits */
	if ((word & 0xff37fc00) == 0x9e260000 || (word & 0xffeffc00) == 0x4e083c00)
		insn->moves[0] = spill_or_fill(word, 0, true);
	else if ((word & 0xff37fc00) == 0x9e270000 || (word & 0xffeffc00) == 0x4e081c00)
		insn->moves[0] = spill_or_fill(word, 5, false);
}

/* The amount that these add depends on the CPU. */
static void decode_vector_length(u32 word, struct insn *insn)
{
	insn->written = BIT(field(word, 0, 5));
	insn->moves[0] = insn_move(MOVE_ADD, field(word, 0, 5), field(word, 16, 5), 0);
	insn->moves[0].index = NO_REG;
}

bool arm64_decode(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	struct cursor cur = cursor_over(code, size);
	u32 word = cursor_u32(&cur), group = field(word, 25, 4);

	if (cur.failed || address % INSN_SIZE || group == 1 || group == 3)
		return false;

	*insn = (struct insn){ .size = INSN_SIZE, .traps = word >> 16 == 0 };
	if (insn->traps) /* udf */
		insn->kind = INSN_PAD;
	else if ((group & 0xe) == 0x8)
		decode_immediate(word, insn);
	else if ((group & 0xe) == 0xa)
		decode_control(word, address, insn);
	else if ((group & 0x5) == 0x4)
		decode_memory(word, insn);
	else if ((group & 0x7) == 0x5)
		decode_register(word, insn);
	else if ((group & 0x7) == 0x7)
		decode_vector(word, insn);
	else if ((word & 0xffa0f000) == 0x04205000) /* addvl, addpl */
		decode_vector_length(word, insn);
	return true;
}

bool arm64_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn)
{
	return size >= INSN_SIZE &&
	       arm64_decode(code + size - INSN_SIZE, INSN_SIZE, end_address - INSN_SIZE, insn) &&
	       insn->kind == INSN_CALL;
}
