/* SPDX-License-Identifier: GPL-2.0-only */
/* One frame of generated code in a stack snapshot, and the step to its caller. */
#ifndef RUNTIME_HOTSPOT_FRAME_H
#define RUNTIME_HOTSPOT_FRAME_H

#include "runtime/hotspot/blob_step.h"
#include "runtime/hotspot/site.h"
#include "unwind/step.h"

enum java_frame_kind {
	JAVA_FRAME_UNKNOWN, /* its code could not be read */
	JAVA_FRAME_INTERPRETED,
	JAVA_FRAME_TRANSITION, /* the interpreter is entering or leaving a method */
	JAVA_FRAME_BLOB,
	JAVA_FRAME_CALL_STUB,
};

/**
 * struct java_frame - a frame
 * @step: to its caller; its slot is where @pc was found
 * @pc: its program counter
 * @sp: its stack pointer
 * @fp: its frame pointer register
 * @site: of a JAVA_FRAME_BLOB
 * @method: of a JAVA_FRAME_INTERPRETED, or NULL if it could not be read
 * @bci: likewise
 * @kind: enum java_frame_kind
 * @is_entry: native code called it
 * @caller_lost: @step leads to no frame
 * @rooted: its callers lead to an entry frame, or to the end of the snapshot
 * @certain: the walk came to it from the registers, so it is not stale
 * @gap: @step skips frames
 */
struct java_frame {
	struct managed_step step;
	u64 pc;
	u64 sp;
	u64 fp;
	struct site *site;
	struct java_method *method;
	u32 bci;
	u8 kind;
	bool is_entry;
	bool caller_lost;
	bool rooted;
	bool certain;
	bool gap;
};

/* The evidence of one event. */
struct java_snapshot {
	struct jvm *jvm;
	const struct arch *arch;
	const struct registers *regs;
	struct memory memory;
};

/* Removes the signature of pointer authentication from what may be an address of generated code. */
static inline u64 java_code_address(const struct java_snapshot *snapshot, u64 word)
{
	return word & ~snapshot->arch->runtimes->hotspot->signature_bits;
}

/* Could @fp be the frame pointer of a whole interpreted frame? Reads only the snapshot. */
bool java_frame_looks_interpreted(struct java_snapshot *snapshot, u64 sp, u64 fp);

/* Describes @frame as an interpreted one. With @bcp 0, the bytecode pointer is the frame's own. */
bool java_frame_describe_interpreted(struct java_snapshot *snapshot, struct java_frame *frame,
				     u64 bcp);

/* Fills in a frame of which the slot and the registers are set. False if @pc is no return address. */
bool java_frame_describe(struct java_snapshot *snapshot, struct java_frame *frame);

/* Sets the slot and the registers of the caller. False if the snapshot lacks them. */
bool java_frame_caller(struct java_snapshot *snapshot, const struct java_frame *frame,
		       struct java_frame *caller);

#endif
