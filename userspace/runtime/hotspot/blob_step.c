// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/hotspot/blob_step.h"
#include "unwind/code/emulate_return.h"

#define WORD ((s32)sizeof(u64))

#define MAX_OSR_PROLOGUE_SIZE 24
#define MAX_EPILOGUE_INSNS 8

/* How much of a stub is searched for a return, before and after an address. */
#define STUB_BYTES_BEFORE 1024
#define STUB_BYTES_AFTER 4096

static const struct managed_step unknown_step = { .flags = STEP_UNKNOWN };

struct managed_step step_by_size(const struct arch *arch, u32 size, bool fp_saved)
{
	struct managed_step step = { SLOT_PC, (s32)size, (s32)size - WORD, (s32)size - 2 * WORD,
				     0 };

	if (fp_saved)
		return step;
	step.flags = STEP_KEEPS_FP;
	if (!arch->call_push_size) {
		step.flags |= STEP_RETURN_IN_REGISTER;
		step.return_address = arch->lr;
	}
	return step;
}

struct managed_step step_by_record(void)
{
	return (struct managed_step){ SLOT_PC, 2 * WORD, WORD, 0, STEP_FROM_FP };
}

bool nmethod_decode(const struct jvm *jvm, const struct code_blob *blob, u64 offset,
		    struct insn *insn)
{
	return offset < blob->code.size &&
	       jvm->process->arch->decode(blob->nmethod.code.pos + offset, blob->code.size - offset,
					  blob->code.start + offset, insn);
}

static bool saves_fp(const struct arch *arch, const struct insn *insn)
{
	for (size_t i = 0; i < ARRAY_SIZE(insn->moves); i++) {
		if (insn->moves[i].kind == MOVE_STORE && insn->moves[i].reg == arch->fp)
			return true;
	}
	return false;
}

/* Runs the code from @entry to @offset. False if the frame is complete by then. */
static bool step_in_prologue(const struct jvm *jvm, const struct code_blob *blob, u64 entry,
			     u64 offset, struct managed_step *step)
{
	const struct arch *arch = jvm->process->arch;
	s64 size = arch->call_push_size;
	bool saved = false;
	struct insn insn;

	for (u64 at = entry; at < offset && nmethod_decode(jvm, blob, at, &insn); at += insn.size) {
		size -= insn.sp_change;
		saved |= saves_fp(arch, &insn);
		if (size < 0 || size > blob->frame_size || (size == blob->frame_size && saved))
			return false;
	}
	*step = step_by_size(arch, size, saved);
	return true;
}

/* Runs the code from @offset to a return. False unless one follows closely. */
static bool step_in_epilogue(const struct jvm *jvm, const struct code_blob *blob, u64 offset,
			     struct managed_step *step)
{
	const struct arch *arch = jvm->process->arch;
	s64 size = arch->call_push_size;
	struct insn insn;

	for (unsigned int i = 0; i < MAX_EPILOGUE_INSNS && nmethod_decode(jvm, blob, offset, &insn);
	     i++) {
		if (insn.kind == INSN_RETURN) {
			*step = step_by_size(arch, size, size >= 2 * (s64)WORD);
			return size >= 0 && size <= blob->frame_size;
		}
		if (insn.kind == INSN_CALL || insn.kind == INSN_JUMP ||
		    (insn.written & BIT(arch->sp) && !insn.sp_change))
			break;
		size += insn.sp_change;
		offset += insn.size;
	}
	return false;
}

static bool step_outside_frame(const struct jvm *jvm, const struct code_blob *blob, u64 offset,
			       struct managed_step *step)
{
	u64 osr = blob->nmethod.osr_entry - blob->code.start;

	if (offset >= osr && offset - osr < MAX_OSR_PROLOGUE_SIZE &&
	    step_in_prologue(jvm, blob, osr, offset, step))
		return true;
	if (nmethod_in_prologue(blob, offset))
		return step_in_prologue(jvm, blob, 0, offset, step);
	return step_in_epilogue(jvm, blob, offset, step);
}

static struct managed_step step_of_return(const struct arch *arch, const struct return_state *state)
{
	struct symbolic_value sp = state->regs[arch->sp], fp = state->regs[arch->fp],
			      pc = state->regs[arch->pc];
	struct managed_step step = { SLOT_PC, sp.offset, pc.offset, fp.offset,
				     sp.base == arch->fp ? STEP_FROM_FP : 0 };

	if (!state->returns || (sp.base != arch->sp && sp.base != arch->fp))
		return unknown_step;
	if (value_equals(fp, value_of(arch->fp, 0)))
		step.flags |= STEP_KEEPS_FP;
	else if (!fp.load || fp.base != sp.base)
		return unknown_step;
	if (pc.load)
		return pc.base == sp.base ? step : unknown_step;
	step.flags |= STEP_RETURN_IN_REGISTER;
	step.return_address = pc.base;
	return pc.base < MAX_REGS && !pc.offset ? step : unknown_step;
}

/* Most stubs are written by hand, and only their instructions tell of their frames. */
static struct managed_step step_in_stub(struct jvm *jvm, const struct code_blob *blob, u64 pc)
{
	u8 text[STUB_BYTES_BEFORE + STUB_BYTES_AFTER];
	struct code_view code = { .arch = jvm->process->arch, .text = text };
	struct return_state state;
	struct managed_step step;

	code.start = pc - min(pc - blob->code.start, (u64)STUB_BYTES_BEFORE);
	code.size = min(blob->code.start + blob->code.size - code.start, (u64)sizeof(text));
	if (!runtime_read(jvm->process, code.start, text, code.size))
		return unknown_step;
	emulate_return(&code, pc, true, &state);
	step = step_of_return(code.arch, &state);
	/* C1's code pushes two arguments for this stub, and they are no part of its fixed frame. */
	if (strstr(blob->stub->name, "slow_subtype_check"))
		step.caller_sp += 2 * WORD;
	return step;
}

struct managed_step blob_step(struct jvm *jvm, const struct code_blob *blob, u64 pc,
			      bool interrupted)
{
	bool has_frame = blob->frame_size >= 2 * WORD;
	struct managed_step step;

	if (blob->stub && (interrupted || !has_frame))
		return step_in_stub(jvm, blob, pc);
	if (!has_frame)
		return unknown_step;
	if (interrupted && step_outside_frame(jvm, blob, pc - blob->code.start, &step))
		return step;
	return step_by_size(jvm->process->arch, blob->frame_size, true);
}
