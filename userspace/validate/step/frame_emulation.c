// SPDX-License-Identifier: GPL-2.0-only
#include "validate/step/frame_emulation.h"

/* A load that the emulation cannot follow may have restored a register. The real value tells. */
static void forget_if_restored(struct frame_emulation *frame, const struct step_point *step)
{
	const u64 *entry = shadow_top(step->stack)->regs;

	for (size_t i = 0; i < ARRAY_SIZE(frame->last.moves); i++) {
		const struct insn_move *move = &frame->last.moves[i];
		struct symbolic_value *value;

		if (move->kind != MOVE_LOAD && move->kind != MOVE_FILL)
			continue;
		value = &frame->state.regs[move->reg];
		if (step->regs[move->reg] == entry[move->reg] &&
		    !value_equals(*value, value_of(move->reg, 0)))
			*value = value_of(NO_REG, 0);
	}
}

static void emulate_last(struct frame_emulation *frame, const struct step_point *step, u64 pc)
{
	const struct insn *last = &frame->last;
	bool falls_through = pc == frame->pc + last->size;

	if (last->kind == INSN_BRANCH)
		emulate_branch(&frame->state, last, !falls_through);
	else
		emulate_insn(&frame->state, last);
	forget_if_restored(frame, step);
	frame->has_called |= last->kind == INSN_CALL;
	/* A landing pad or a signal handler's longjmp continues with registers of its own. */
	frame->is_valid = falls_through || last->kind == INSN_BRANCH || last->kind == INSN_JUMP;
}

void frame_emulation_step(struct frame_emulation *frame, const struct arch *arch,
			  const struct step_point *step, const struct insn *insn)
{
	const struct shadow_frame *top = shadow_top(step->stack);
	u64 pc = step->regs[arch->pc];

	if (!frame->is_started) {
		frame->is_started = true;
		frame->is_valid =
			pc == top->callee &&
			step->regs[arch->sp] + arch->call_push_size == top->regs[arch->sp];
		emulate_start(&frame->state, arch, true);
	} else if (frame->is_valid && pc != frame->pc) {
		emulate_last(frame, step, pc);
	}
	frame->is_valid &= insn->size != 0;
	frame->pc = pc;
	frame->last = *insn;
}
