/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The frames of a managed language, as a trace holds them. The recorder resolves them while the
 * process lives and adds them to the event's stack as two more segments, so the decoder knows no
 * runtime and no version. These structs are part of the .tdc format.
 */
#ifndef TRACE_MANAGED_H
#define TRACE_MANAGED_H

#include "trace/record.h"

/*
 * A RECORD_FUNCTION holds for this long, and the recorder writes it again if it is still in use
 * after that. So live sessions and the flight recorder may forget it.
 */
#define FUNCTION_LIFETIME_NS (10 * NSEC_PER_SEC)

/* The id of a function whose name was not read in time. */
#define FUNCTION_NOT_READ 0

#define MANAGED_INLINED (1U << 0) /* a compiler inlined it into the next frame */
#define MANAGED_OPTIONAL (1U << 1) /* it is shown only with --inline */
#define MANAGED_BY_STEP (1U << 2) /* @anchor is the @slot of a struct managed_step */
#define MANAGED_STUB (1U << 3) /* it is code that the runtime generated for its own use */
#define MANAGED_GAP (1U << 4) /* it is no frame: frames are missing here */
#define MANAGED_BY_CALL (1U << 5) /* @anchor is a function, of which each frame has its own call */

/**
 * struct managed_frame - an entry of a SEGMENT_MANAGED_FRAMES, which is ordered leaf first
 * @anchor: tells which native frame it belongs to. Without MANAGED_BY_STEP or MANAGED_BY_CALL it
 *	is an address in the stack memory of that frame.
 * @function: the id of a RECORD_FUNCTION, or FUNCTION_NOT_READ
 * @line: the source line, or 0
 * @flags: MANAGED_*
 */
struct managed_frame {
	u64 anchor;
	u32 function;
	u32 line : 24;
	u32 flags : 8;
};

/* Values of &managed_step.slot for a program counter that is not in the stack. */
#define SLOT_PC 0
#define SLOT_LINK_REGISTER 1 /* or whichever register holds the return address of the leaf */

#define STEP_FROM_FP (1U << 0) /* the offsets are from the frame pointer, not from SP */
#define STEP_KEEPS_FP (1U << 1) /* the caller's frame pointer is still in its register */
#define STEP_RETURN_IN_REGISTER (1U << 2) /* @return_address is the number of a register */
#define STEP_UNKNOWN (1U << 3) /* the frame is named, but its caller is left to the unwinder */

/**
 * struct managed_step - an entry of a SEGMENT_MANAGED_STEPS: how to find the caller of one frame
 * @slot: where the frame's program counter is saved. Entries are in ascending order of it. One
 *	that the unwinder does not come to has no effect, so stale return addresses do no harm.
 * @caller_sp: the offset to the caller's stack pointer
 * @return_address: the offset to where the return address is saved
 * @caller_fp: the offset to where the caller's frame pointer is saved
 * @flags: STEP_*
 */
struct managed_step {
	u64 slot;
	s32 caller_sp;
	s32 return_address;
	s32 caller_fp;
	u32 flags;
};

/* The two segments of a stack. Either may be empty. */
struct managed_segments {
	const struct managed_frame *frames;
	size_t nr_frames;
	const struct managed_step *steps;
	size_t nr_steps;
};

static inline struct managed_segments managed_segments_of(const struct raw_stack *stack)
{
	struct managed_segments found = {};

	for (u32 i = 0; i < stack->nr_segments; i++) {
		const struct segment *segment = &stack->segments[i];

		if (likely(segment->kind <= SEGMENT_KERNEL_STACK) ||
		    (uintptr_t)segment->data % sizeof(u64))
			continue;
		if (segment->kind == SEGMENT_MANAGED_FRAMES) {
			found.frames = (const void *)segment->data;
			found.nr_frames = segment->size / sizeof(*found.frames);
		} else if (segment->kind == SEGMENT_MANAGED_STEPS) {
			found.steps = (const void *)segment->data;
			found.nr_steps = segment->size / sizeof(*found.steps);
		}
	}
	return found;
}

#endif
