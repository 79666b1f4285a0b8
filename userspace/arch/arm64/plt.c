// SPDX-License-Identifier: GPL-2.0-only
/* PLT stubs on arm64. */
#include "arch/arm64/arm64.h"

#define HEADER_SIZE 32
#define STUB_SIZE 16
#define LONG_STUB_SIZE 24 /* with a landing pad or authentication */
#define BTI_C 0xd503245f
#define PUSH_X16_LR 0xa9bf7bf0
#define BR_X17 0xd61f0220
#define IS_ADRP_X16(insn) (((insn)&0x9f00001f) == 0x90000010)
#define IS_LDR_X17(insn) (((insn)&0xffc003ff) == 0xf9400211)

/* Reads the first instruction that is not a landing pad. */
static u32 first_insn(struct cursor *cur)
{
	u32 insn = cursor_u32(cur);

	return insn == BTI_C ? cursor_u32(cur) : insn;
}

static void layout(struct cursor section, u64 *header_size, u64 *stub_size)
{
	struct cursor cur = section;
	u32 third;

	*header_size = first_insn(&cur) == PUSH_X16_LR ? HEADER_SIZE : 0;
	cur = section;
	cursor_take(&cur, *header_size + STUB_SIZE - 2 * INSN_SIZE);
	third = cursor_u32(&cur);
	/* mold's stubs that are never bound lazily have three instructions and padding. */
	*stub_size = third == BR_X17 ? STUB_SIZE : LONG_STUB_SIZE;
	/* lld pads stubs to the long size even if they have no use for it. */
	if (cursor_u32(&cur) == BR_X17 && (!cursor_left(&cur) || IS_ADRP_X16(first_insn(&cur))))
		*stub_size = STUB_SIZE;
}

static u64 got_slot(struct cursor stub, u64 address, struct plt_tables tables)
{
	struct cursor cur = stub;
	u32 adrp = first_insn(&cur);
	u64 page = (address + (cur.pos - stub.pos) - INSN_SIZE) & ~UINT64_C(0xfff);
	u64 pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	u32 ldr = cursor_u32(&cur);

	if (!IS_ADRP_X16(adrp) || !IS_LDR_X17(ldr))
		return 0;
	return page + (((pages ^ BIT(20)) - BIT(20)) << 12) + (ldr >> 10 & 0xfff) * sizeof(u64);
}

static u64 push_end(struct cursor stub)
{
	struct cursor cur = stub;

	return first_insn(&cur) == PUSH_X16_LR ? cur.pos - stub.pos : 0;
}

const struct arch_plt arm64_plt = {
	.layout = layout,
	.got_slot = got_slot,
	.push_end = push_end,
	.push_size = 16,
};
