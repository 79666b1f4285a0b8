// SPDX-License-Identifier: GPL-2.0-only
/* The frames of Go, HotSpot and V8 on arm64. CPython's trampolines and QEMU keep a frame pointer. */
#include "arch/arm64/arm64.h"

#define STUR_X29_BELOW_SP 0xf81f83fd /* stur x29, [sp, #-8] */

/* Go keeps the link register at the bottom of a frame, and the frame pointer below that. */
static s32 go_return_slot(s32 frame_size)
{
	return -frame_size;
}

static int go_fp_saved(struct cursor code, s32 frame_size)
{
	cursor_take(&code, 1);
	return cursor_u32(&code) == STUR_X29_BELOW_SP ? INSN_SIZE : 0;
}

static bool next_far_branch(const u8 *code, u32 size, struct far_branch *branch)
{
	struct insn insn;

	for (u32 at = branch->end; at + INSN_SIZE <= size; at += INSN_SIZE) {
		if (arm64_decode(code + at, INSN_SIZE, at, &insn) &&
		    (insn.kind == INSN_JUMP || insn.kind == INSN_BRANCH) && insn.target &&
		    insn.target < size) {
			*branch = (struct far_branch){ at + INSN_SIZE, insn.target };
			return true;
		}
	}
	return false;
}

/* The sender's SP moved from x13 to x19 in version 20. */
static const struct hotspot_abi hotspot = {
	.bcp_offset = -9 * 8,
	.bcp_reg = 22,
	.sender_sp_regs = { 13, 19 },
	.signature_bits = -BIT(48),
};

const struct arch_runtimes arm64_runtimes = {
	.go_return_slot = go_return_slot,
	.go_fp_saved = go_fp_saved,
	.hotspot = &hotspot,
	.next_far_branch = next_far_branch,
	.v8_bytecode = 20,
	.v8_bytecode_offset = 19,
};
