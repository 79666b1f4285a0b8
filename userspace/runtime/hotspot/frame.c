// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "runtime/hotspot/frame.h"

#define WORD ((s32)sizeof(u64))

/* Offsets from the frame pointer of an interpreted frame that are the same on every machine. */
#define SENDER_SP_OFFSET (-1 * WORD)
#define METHOD_OFFSET (-3 * WORD)

/* A method has at most 65,535 locals, and as many words of operands. */
#define MAX_INTERPRETED_PART (512 * KIB)

/* It holds the arguments of a call from native code. */
#define MAX_ENTRY_FRAME (8 * KIB)

/* It may hold all the registers. */
#define MAX_STUB_FRAME (4 * KIB)

static void set_step(struct java_frame *frame, struct managed_step step)
{
	step.slot = frame->step.slot;
	frame->step = step;
}

static bool read_code_address(struct java_snapshot *snapshot, u64 slot, u64 *address)
{
	if (!memory_word(&snapshot->memory, slot, address))
		return false;
	*address = java_code_address(snapshot, *address);
	return true;
}

bool java_frame_looks_interpreted(struct java_snapshot *snapshot, u64 sp, u64 fp)
{
	s32 bcp_offset = snapshot->arch->runtimes->hotspot->bcp_offset;
	u64 return_address, sender_sp, method;

	return fp % WORD == 0 && fp + bcp_offset - sp < MAX_INTERPRETED_PART &&
	       read_code_address(snapshot, fp + WORD, &return_address) &&
	       range_has(snapshot->jvm->code_cache, return_address) &&
	       memory_word(&snapshot->memory, fp + SENDER_SP_OFFSET, &sender_sp) &&
	       sender_sp + MAX_INTERPRETED_PART - fp < 2 * MAX_INTERPRETED_PART &&
	       memory_word(&snapshot->memory, fp + METHOD_OFFSET, &method) && method &&
	       method % WORD == 0 && method - sp > fp - sp;
}

/* An adapter extends the frame of a compiled caller, whose own SP the interpreter keeps. */
static void step_over_interpreted(struct java_snapshot *snapshot, struct java_frame *frame)
{
	u64 sender_sp = 0, return_address = 0;

	set_step(frame, step_by_record());
	memory_word(&snapshot->memory, frame->fp + SENDER_SP_OFFSET, &sender_sp);
	read_code_address(snapshot, frame->fp + WORD, &return_address);
	if (!range_has(snapshot->jvm->interpreter, return_address) &&
	    return_address != snapshot->jvm->call_stub_return)
		frame->step.caller_sp = max((s32)(sender_sp - frame->fp), 2 * WORD);
}

bool java_frame_describe_interpreted(struct java_snapshot *snapshot, struct java_frame *frame,
				     u64 bcp)
{
	s32 bcp_offset = snapshot->arch->runtimes->hotspot->bcp_offset;
	struct java_method *method;
	u64 address;

	if (!java_frame_looks_interpreted(snapshot, frame->sp, frame->fp) ||
	    !memory_word(&snapshot->memory, frame->fp + METHOD_OFFSET, &address))
		return false;
	method = java_method_at(snapshot->jvm, address);
	if (bcp && (!method || !range_has(method->bytecodes, bcp)))
		return false;
	if (!bcp && !memory_word(&snapshot->memory, frame->fp + bcp_offset, &bcp))
		return false;
	/* Another method has taken its place. */
	if (method && method->bytecodes.size && !range_has(method->bytecodes, bcp))
		method = NULL;
	frame->kind = JAVA_FRAME_INTERPRETED;
	frame->method = method;
	frame->bci = method ? bcp - method->bytecodes.start : 0;
	step_over_interpreted(snapshot, frame);
	return true;
}

static bool describe_entry(struct java_frame *frame)
{
	frame->is_entry = true;
	set_step(frame, step_by_record());
	return frame->fp % WORD == 0 && frame->fp - frame->sp < MAX_ENTRY_FRAME;
}

/*
 * A stub that has several ways out gives no step by its instructions. It may still have a frame
 * record, and the stub of the entry barrier has one more word between that and its return address.
 */
static void step_by_record_of_stub(struct java_snapshot *snapshot, struct java_frame *frame)
{
	struct managed_step step = step_by_record();

	if (frame->fp - frame->sp > MAX_STUB_FRAME ||
	    java_frame_looks_interpreted(snapshot, frame->sp, frame->fp))
		return;
	for (; step.return_address <= 2 * WORD; step.return_address += WORD) {
		const struct site *caller = NULL;
		u64 pc;

		if (read_code_address(snapshot, frame->fp + step.return_address, &pc) &&
		    range_has(snapshot->jvm->code_cache, pc))
			caller = site_at(snapshot->jvm, pc, false);
		if (caller && caller->is_return && !caller->blob->stub) {
			step.caller_sp = step.return_address + WORD;
			set_step(frame, step);
			return;
		}
	}
}

static bool describe_blob(struct java_snapshot *snapshot, struct java_frame *frame)
{
	const struct managed_function *stub = frame->site->blob->stub;

	if (stub && strstr(stub->name, "upcall"))
		return describe_entry(frame);
	set_step(frame, frame->site->step);
	/* The frames of a virtual thread above its return barrier are in the heap. */
	if (frame->step.flags & STEP_RETURN_IN_REGISTER ||
	    (stub && strstr(stub->name, "continuation")))
		frame->step.flags = STEP_UNKNOWN;
	else if (stub && frame->step.flags & STEP_UNKNOWN &&
		 starts_with(stub->name, "StubRoutines"))
		step_by_record_of_stub(snapshot, frame);
	return true;
}

/* Deoptimisation replaces the return address, and keeps the original in the frame. */
static struct site *original_site(struct java_snapshot *snapshot, const struct java_frame *frame)
{
	const struct code_blob *blob = frame->site->blob;
	u64 pc;

	if (frame->pc != blob->nmethod.deopt_handlers[0] &&
	    frame->pc != blob->nmethod.deopt_handlers[1])
		return frame->site->is_return ? frame->site : NULL;
	if (!read_code_address(snapshot, frame->sp + blob->nmethod.orig_pc_offset, &pc) ||
	    !range_has(blob->code, pc))
		return frame->site;
	return site_at(snapshot->jvm, pc, false);
}

bool java_frame_describe(struct java_snapshot *snapshot, struct java_frame *frame)
{
	struct jvm *jvm = snapshot->jvm;

	if (!range_has(jvm->code_cache, frame->pc))
		return false;
	if (range_has(jvm->interpreter, frame->pc))
		return java_frame_describe_interpreted(snapshot, frame, 0);
	if (frame->pc == jvm->call_stub_return) {
		frame->kind = JAVA_FRAME_CALL_STUB;
		return describe_entry(frame);
	}
	frame->kind = JAVA_FRAME_BLOB;
	frame->site = site_at(jvm, frame->pc, false);
	frame->site = frame->site ? original_site(snapshot, frame) : NULL;
	return frame->site && describe_blob(snapshot, frame);
}

bool java_frame_caller(struct java_snapshot *snapshot, const struct java_frame *frame,
		       struct java_frame *caller)
{
	const struct managed_step step = frame->step;
	u64 base = step.flags & STEP_FROM_FP ? frame->fp : frame->sp;

	*caller = (struct java_frame){ .sp = base + step.caller_sp, .fp = frame->fp };
	if (step.flags & STEP_RETURN_IN_REGISTER) {
		caller->step.slot = SLOT_LINK_REGISTER;
		if (snapshot->regs->valid & BIT(step.return_address))
			caller->pc = java_code_address(snapshot,
						       snapshot->regs->values[step.return_address]);
	} else {
		caller->step.slot = base + step.return_address;
		if (!read_code_address(snapshot, caller->step.slot, &caller->pc))
			return false;
	}
	return step.flags & STEP_KEEPS_FP ||
	       memory_word(&snapshot->memory, base + step.caller_fp, &caller->fp);
}
