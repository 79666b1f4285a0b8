/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The unwinder. It chooses a method frame by frame: the address's rule, else the frame pointer,
 * else the function's instructions, else a scan. It checks each step and records how it was taken.
 * Where nothing proves a step, it marks a gap and goes on from the next frame that can be proved.
 */
#ifndef UNWIND_UNWIND_H
#define UNWIND_UNWIND_H

#include "trace/managed.h"
#include "unwind/pc_info.h"
#include "unwind/step.h"

/* Frames in one walk: a megabyte of the smallest frames. */
#define MAX_FRAMES 65536

/* How a frame's caller was found. */
enum step_method {
	METHOD_NONE, /* it is the last frame */
	METHOD_RULE,
	METHOD_SIGNAL,
	METHOD_FRAME_POINTER,
	METHOD_RUNTIME, /* by a struct managed_step */
	METHOD_CODE, /* by the function's instructions */
	METHOD_SCAN, /* by a search of the stack, or across a gap */
	METHOD_CHAIN, /* from the chain that the kernel took, for lack of stack bytes */
};

/**
 * struct unwind_frame - a frame, and the step from it to its caller
 * @info: the pc_info of @pc if the frame was interrupted or planted, else of the byte before
 * @pc: where the frame will go on
 * @sp: its stack pointer, or 0 if it came from a chain
 * @fp: its frame pointer register, or 0 if that is not known
 * @step: what the rule gave, even if it failed; where there is no rule, what @method gave
 * @method: enum step_method
 * @fault: enum step_fault of the rule, or where there is none, of the frame pointer or the chain
 * @interrupted: it made no call: it is the leaf, or lies under a signal frame
 * @gap: frames may be missing between this frame and the next one
 */
struct unwind_frame {
	struct pc_info *info;
	u64 pc;
	u64 sp;
	u64 fp;
	struct step step;
	u8 method;
	u8 fault;
	bool interrupted;
	bool gap;
};

enum unwind_end {
	END_ROOT,
	END_FAULT, /* see the last frame */
	END_SNAPSHOT_LIMIT,
	END_SNAPSHOT_CUT, /* the ring was too full for the snapshot */
	END_NO_BYTES, /* a page was not resident, or the top of the stack was not known */
	END_CHAIN_LIMIT,
	END_CHAIN_LOST, /* there is only a chain, and it ends in code without frame pointers */
	END_DEPTH_LIMIT,
	END_OTHER_STACK, /* the callers are on a stack that was not recorded */
	END_NO_CALLER, /* no rule is wrong, but no outer frame can be proved */
	END_NO_EVIDENCE, /* the sample has only an address, or a chain that cannot be judged */
};

/* The frames of a walk, leaf first. A zeroed result is empty, and a result can be reused. */
struct unwind_result {
	ARRAY(struct unwind_frame) frames;
	enum tracedec_verdict verdict;
	enum unwind_end end;
};

/* Where the program counter of @frame was found, in the terms of &managed_step.slot. */
static inline u64 unwind_pc_slot(const struct unwind_result *walk, const struct unwind_frame *frame)
{
	if (frame == walk->frames.items)
		return SLOT_PC;
	return frame[-1].step.return_slot ?: SLOT_LINK_REGISTER;
}

/**
 * struct unwind_input - what a walk needs
 * @pc_cache: the worker's cache, which names the machine, or has none if we cannot unwind it
 * @layout: the process at @time
 * @stack: the registers, stack bytes and call chains of the sample
 * @time: when it was taken
 * @pointer_mask: bits to clear in return addresses
 */
struct unwind_input {
	struct pc_cache *pc_cache;
	struct layout *layout;
	const struct raw_stack *stack;
	u64 time;
	u64 pointer_mask;
};

/* Walks the user half. A stack without one gives no frames, and is complete. */
int unwind_user(const struct unwind_input *input, struct unwind_result *result);

/* Takes the kernel half as the kernel's own unwinder gave it; @in_probe, at a tracepoint. */
int unwind_kernel_chain(struct pc_cache *pc_cache, struct layout *symbols, struct layout *modules,
			const struct raw_stack *stack, bool in_probe, struct unwind_result *result);

/* Was the sample taken so early in the kernel that its user half may be that of an earlier entry? */
bool kernel_chain_precedes_user_regs(const struct arch *arch, const struct raw_stack *stack,
				     const struct unwind_result *chain);

#endif
