// SPDX-License-Identifier: GPL-2.0-only
/* The frames of Go, HotSpot, CPython's trampolines and QEMU's translated code on x86-64. */
#include "arch/x86_64/x86_64.h"

#define PUSH_RBP 0x55
#define JMP_REL32 0xe9
#define TWO_BYTE_OPCODE 0x0f
#define JCC_REL32 0x80 /* with the condition in the low four bits */

/*
 * CPython's trampoline may start with endbr64, and then is one of
 *	sub $8, %rsp; call *%rcx; add $8, %rsp; ret
 *	push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret
 */
#define ENDBR64_SIZE 4
#define PYTHON_SUB_SIZE 11
#define PYTHON_PUSH_SIZE 8
#define PYTHON_BODY_SIZE 7 /* in either form, what follows the first instruction */

static s32 go_return_slot(s32 frame_size)
{
	return -8;
}

static int go_fp_saved(struct cursor code, s32 frame_size)
{
	u8 before = cursor_u8(&code);

	switch (cursor_u32(&code)) {
	case 0x242c8948: /* mov %rbp, (%rsp) */
		return 4;
	case 0x246c8948: /* the same with a displacement of one byte */
		return 5;
	case 0x24ac8948: /* and of four */
		return 8;
	default:
		return frame_size == 8 && before == PUSH_RBP ? 0 : -1;
	}
}

static bool python_trampoline(u64 size, u64 offset, struct fixed_frame *frame)
{
	static const u8 pushed[] = { RBP };
	bool pushes = size == PYTHON_PUSH_SIZE || size == PYTHON_PUSH_SIZE + ENDBR64_SIZE;

	if (!pushes && size != PYTHON_SUB_SIZE && size != PYTHON_SUB_SIZE + ENDBR64_SIZE)
		return false;
	if (offset < size - PYTHON_BODY_SIZE)
		*frame = (struct fixed_frame){ .valid_until = size - PYTHON_BODY_SIZE };
	else if (offset < size - 1)
		*frame = (struct fixed_frame){ 8, pushed, pushes, size - 1 };
	else
		*frame = (struct fixed_frame){};
	return true;
}

static bool next_far_branch(const u8 *code, u32 size, struct far_branch *branch)
{
	for (u32 at = max(branch->end, 1U); at + sizeof(s32) < size; at++) {
		u32 end = at + 1 + sizeof(s32), distance;

		if (code[at] != JMP_REL32 &&
		    (code[at - 1] != TWO_BYTE_OPCODE || (code[at] & 0xf0) != JCC_REL32))
			continue;
		memcpy(&distance, code + at + 1, sizeof(distance));
		if (end + distance < size) {
			*branch = (struct far_branch){ end, end + distance };
			return true;
		}
	}
	return false;
}

/* QEMU's prologue pushes six registers and makes one frame for all translated code. */
static const u8 qemu_pushed[] = { RBP, RBX, R12, R13, R14, R15 };
static const struct fixed_frame qemu_frame = {
	.size = 0x4b8,
	.pushed = qemu_pushed,
	.nr_pushed = ARRAY_SIZE(qemu_pushed),
};

static const struct hotspot_abi hotspot = {
	.bcp_offset = -8 * 8,
	.bcp_reg = R13,
	.sender_sp_regs = { R13, RBX },
	.return_regs = { RAX, R13 },
	.nr_return_regs = 2,
};

const struct arch_runtimes x86_64_runtimes = {
	.go_return_slot = go_return_slot,
	.go_fp_saved = go_fp_saved,
	.python_trampoline = python_trampoline,
	.hotspot = &hotspot,
	.qemu_frame = &qemu_frame,
	.next_far_branch = next_far_branch,
	.v8_bytecode = R12,
	.v8_bytecode_offset = R9,
};
