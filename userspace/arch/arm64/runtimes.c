// SPDX-License-Identifier: GPL-2.0-only
/* The frames of Go on arm64. CPython's trampolines and QEMU's code keep a frame pointer here. */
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

const struct arch_runtimes arm64_runtimes = {
	.go_return_slot = go_return_slot,
	.go_fp_saved = go_fp_saved,
};
