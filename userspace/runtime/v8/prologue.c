// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compiled JavaScript keeps a frame pointer, but a sample may come before the function has set it,
 * or after it has restored its caller's. The instructions tell.
 */
#include "runtime/v8/v8.h"

#define MAX_PROLOGUE_SIZE 192
#define MAX_EPILOGUE_SIZE 48

struct instructions {
	const struct arch *arch;
	u64 address;
	struct cursor cur;
	u8 bytes[MAX_PROLOGUE_SIZE];
};

static void read_instructions(struct v8 *v8, const struct v8_code *code, u64 address, size_t size,
			      struct instructions *instructions)
{
	size = min(size, (size_t)(code->start + code->size - address));
	instructions->arch = v8->process->arch;
	instructions->address = address;
	instructions->cur = cursor_over(
		instructions->bytes,
		runtime_read(v8->process, address, instructions->bytes, size) ? size : 0);
}

static bool next_instruction(struct instructions *instructions, struct insn *insn)
{
	struct cursor *cur = &instructions->cur;

	if (!cursor_left(cur) ||
	    !instructions->arch->decode(cur->pos, cursor_left(cur), instructions->address, insn))
		return false;
	instructions->address += insn->size;
	return cursor_take(cur, insn->size);
}

struct managed_step v8_frame_pointer_step(const struct arch *arch, u64 slot)
{
	return (struct managed_step){ slot, arch->record.end, arch->record.return_address,
				      arch->record.caller_fp, STEP_FROM_FP };
}

struct managed_step v8_frameless_step(const struct arch *arch, s32 pushed)
{
	struct managed_step step = { SLOT_PC, pushed + arch->call_push_size, pushed, 0,
				     STEP_KEEPS_FP };

	if (!arch->call_push_size) {
		step.return_address = arch->lr;
		step.flags |= STEP_RETURN_IN_REGISTER;
	}
	return step;
}

/* Baseline code on x86-64 calls a builtin that builds its frame. */
u32 v8_frame_start(struct v8 *v8, const struct v8_code *code)
{
	struct instructions instructions;
	struct insn insn;

	read_instructions(v8, code, code->start, MAX_PROLOGUE_SIZE, &instructions);
	while (next_instruction(&instructions, &insn)) {
		if (insn.kind == INSN_SET_FRAME ||
		    (insn.kind == INSN_CALL && code->kind == V8_CODE_BASELINE))
			return instructions.address - code->start;
	}
	return 0;
}

static struct managed_step prologue_step(struct v8 *v8, const struct v8_code *code, u64 pc)
{
	struct instructions instructions;
	struct insn insn;
	s32 pushed = 0;

	read_instructions(v8, code, code->start, pc - code->start, &instructions);
	while (next_instruction(&instructions, &insn))
		pushed -= (s16)insn.sp_change;
	return v8_frameless_step(v8->process->arch, pushed);
}

/*
 * To drop a variable number of arguments, x86-64 pops the return address, moves SP and pushes the
 * address again. If the push comes first on the way to the return, the address is in its register.
 */
static struct managed_step epilogue_step(const struct arch *arch,
					 const struct insn *first_stack_insn)
{
	struct managed_step step = v8_frameless_step(arch, 0);
	const struct insn_move *move = &first_stack_insn->moves[0];

	if (arch->call_push_size && move->kind == MOVE_STORE && move->reg != NO_REG)
		return (struct managed_step){ SLOT_PC, 0, move->reg, 0,
					      STEP_KEEPS_FP | STEP_RETURN_IN_REGISTER };
	return step;
}

struct managed_step v8_leaf_step(struct v8 *v8, const struct v8_code *code, u64 pc)
{
	const struct arch *arch = v8->process->arch;
	struct insn insn, first_stack_insn = {};
	struct instructions instructions;

	if (pc - code->start < code->frame_start)
		return prologue_step(v8, code, pc);
	read_instructions(v8, code, pc, MAX_EPILOGUE_SIZE, &instructions);
	while (next_instruction(&instructions, &insn) && !insn.traps &&
	       !(insn.written & BIT(arch->fp)) && insn.kind != INSN_CALL &&
	       insn.kind != INSN_JUMP) {
		if (insn.kind == INSN_RETURN)
			return epilogue_step(arch, &first_stack_insn);
		if (insn.sp_change && !first_stack_insn.size)
			first_stack_insn = insn;
	}
	return v8_frame_pointer_step(arch, SLOT_PC);
}
