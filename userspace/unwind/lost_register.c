// SPDX-License-Identifier: GPL-2.0-only
/*
 * A step by a rule whose CFA is in a callee-saved register that the sample lacks. The function's
 * instructions say how that register relates to SP, but for the bytes that realigning the stack
 * has skipped. The few values that remain are tried, and one counts only if it alone proves right.
 */
#include "unwind/code/call_link.h"
#include "unwind/code/emulate_entry.h"
#include "unwind/state.h"

#define MAX_ALIGNED_GAP 512

/* How far above SP the register can be at the least and at the most. */
static bool find_range(struct unwind_state *state, u8 reg, s64 *least, s64 *most)
{
	const struct unwind_frame *frame = unwind_top(state);
	struct code_view code = code_view_of(state->input.pc_cache, frame->info, NULL, 0);
	struct symbolic_value sp, value;
	struct emulation emulation;

	if (!code.function_end ||
	    !emulate_entry(&code, code.function_start, frame->info->address + !frame->interrupted,
			   &emulation))
		return false;
	sp = emulation.regs[state->arch->sp];
	value = emulation.regs[reg];
	if (!value_is_based_on(value, state->arch->sp) || sp.load)
		return false;
	if (sp.base == value.base) {
		*least = *most = (s64)value.offset - sp.offset;
		return true;
	}
	*least = -(s64)sp.offset;
	*most = *least + MAX_ALIGNED_GAP;
	return sp.base >= BASE_FIRST_ALIGNED && sp.base < BASE_END_OPAQUE;
}

bool step_with_lost_register(struct unwind_state *state, struct caller *caller)
{
	struct unwind_frame *frame = unwind_top(state);
	const struct rule *rule = frame->info->rule;
	const struct arch *arch = state->arch;
	const struct frame_regs regs = state->regs;
	unsigned int proved = 0;
	u64 value = 0;
	s64 offset, most;
	struct step step;
	u8 reg = rule->cfa.base;

	if (reg >= MAX_REGS || !(arch->callee_saved & ~regs.valid & BIT(reg)) || !frame->sp ||
	    !find_range(state, reg, &offset, &most))
		return false;
	for (; offset <= most; offset += arch->word_size) {
		frame_regs_set(&state->regs, reg, frame->sp + offset);
		if (unwind_try_rule(state, rule, &step, caller) ||
		    call_link(state->input.pc_cache, caller->info, frame->info) != LINK_PROVED)
			continue;
		value = frame->sp + offset;
		proved++;
	}
	if (proved != 1) {
		state->regs = regs;
		return false;
	}
	frame_regs_set(&state->regs, reg, value);
	frame->fault = unwind_try_rule(state, rule, &frame->step, caller);
	step_restore(arch, rule, &frame->step, &state->memory, &state->regs);
	frame->method = METHOD_RULE;
	return true;
}
