/* SPDX-License-Identifier: GPL-2.0-only */
/* The frames of code that runtimes generate without describing it in full. */
#ifndef ARCH_RUNTIMES_H
#define ARCH_RUNTIMES_H

#include "base/cursor.h"

/**
 * struct fixed_frame - a frame that is known without an unwind table
 * @size: how far SP has fallen since the function was entered
 * @pushed: the registers that were pushed first, in order
 * @nr_pushed: entries in @pushed
 * @valid_until: the offset in the function at which the frame changes, or 0 if it never does
 */
struct fixed_frame {
	u32 size;
	const u8 *pushed;
	u8 nr_pushed;
	u32 valid_until;
};

/**
 * struct hotspot_abi - what HotSpot's tables do not tell of its frames
 * @bcp_offset: from the frame pointer of an interpreted frame to its bytecode pointer
 * @bcp_reg: holds the bytecode pointer of the running method
 * @sender_sp_regs: may hold the caller's SP while a method is entered or left
 * @return_regs: may hold a return address that has been taken off the stack
 * @nr_return_regs: entries in @return_regs
 * @signature_bits: the bits of a return address that may hold a signature
 */
struct hotspot_abi {
	s32 bcp_offset;
	u8 bcp_reg;
	u8 sender_sp_regs[2];
	u8 return_regs[2];
	u8 nr_return_regs;
	u64 signature_bits;
};

/* A jump or branch that can reach anywhere in a function. Both are offsets in its code. */
struct far_branch {
	u32 end;
	u32 target;
};

/**
 * struct arch_runtimes - what differs between machines in the code of runtimes
 * @go_return_slot: the offset from the CFA to the return address in a Go frame of this size. NULL
 *	where Go's own table is not read.
 * @go_fp_saved: Go's table does not say when the frame pointer is saved. @code starts one byte
 *	before the first address at which the frame has a size. Returns how many bytes after that
 *	address the frame pointer is in the frame, or -1 if the function does not save it.
 * @python_trampoline: the frame at @offset in a CPython perf trampoline of @size bytes. NULL where
 *	the trampoline keeps a frame pointer.
 * @hotspot: NULL where HotSpot's frames are not known
 * @qemu_frame: the frame of all code that QEMU translates. NULL where it keeps a frame pointer.
 * @next_far_branch: replaces @branch by the next one after it that stays within @code, if there is one.
 *	It is much faster than decoding, and may take a part of another instruction for one.
 * @v8_bytecode: the register in which V8's interpreter keeps the bytecode array
 * @v8_bytecode_offset: the one in which it keeps its offset in that array
 */
struct arch_runtimes {
	s32 (*go_return_slot)(s32 frame_size);
	int (*go_fp_saved)(struct cursor code, s32 frame_size);
	bool (*python_trampoline)(u64 size, u64 offset, struct fixed_frame *frame);
	const struct hotspot_abi *hotspot;
	const struct fixed_frame *qemu_frame;
	bool (*next_far_branch)(const u8 *code, u32 size, struct far_branch *branch);
	u8 v8_bytecode;
	u8 v8_bytecode_offset;
};

#endif
