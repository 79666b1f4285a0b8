// SPDX-License-Identifier: GPL-2.0-only
/* Steps by the rules that code_rule.h derives from instructions. */
#include "unwind/code/call_link.h"
#include "unwind/state.h"

/* The less certain the derivation, the more the call that it leads to must support it. */
static bool is_credible(struct unwind_state *state, const struct code_rule *code,
			const struct step *step, const struct caller *caller)
{
	enum call_link link;

	if (code->confidence == CODE_CERTAIN || caller->interrupted)
		return code->confidence != CODE_UNBOUNDED;
	link = call_link(state->input.pc_cache, caller->info, unwind_top(state)->info);
	/* A path that runs into the next function is off by a return address. */
	if (code->confidence == CODE_UNBOUNDED && step->cfa % state->arch->stack_alignment)
		return link == LINK_PROVED;
	return link != LINK_REFUTED;
}

static const struct rule *try_code(struct unwind_state *state, enum code_direction direction,
				   struct step *step, struct caller *caller)
{
	const struct unwind_frame *frame = unwind_top(state);
	const struct code_rule *code =
		code_rule_at(state->input.pc_cache, frame->info, frame->interrupted, direction);

	if (!code || unwind_try_rule(state, &code->rule, step, caller) ||
	    !is_credible(state, code, step, caller))
		return NULL;
	return &code->rule;
}

void code_step_take(struct unwind_state *state, const struct rule *rule, const struct step *step)
{
	struct unwind_frame *frame = unwind_top(state);

	step_restore(state->arch, rule, step, &state->memory, &state->regs);
	frame->method = METHOD_CODE;
	if (!frame->info->rule) {
		frame->step = *step;
		if (!state->arch->record.absent &&
		    step->return_slot == frame->fp + state->arch->record.return_address) {
			frame->method = METHOD_FRAME_POINTER;
			frame->fault = FAULT_NONE;
			return;
		}
	}
	unwind_lower_verdict(state, TRACEDEC_RECOVERED);
}

bool step_by_code(struct unwind_state *state, struct caller *caller)
{
	struct step step;

	for (int direction = 0; direction < NR_CODE_DIRECTIONS; direction++) {
		const struct rule *rule = try_code(state, direction, &step, caller);

		if (rule) {
			code_step_take(state, rule, &step);
			return true;
		}
	}
	return false;
}

bool step_past_false_root(struct unwind_state *state, struct caller *caller)
{
	struct step step;
	const struct rule *rule = try_code(state, CODE_TO_RETURN, &step, caller);

	if (!rule)
		return false;
	unwind_top(state)->fault = FAULT_FALSE_ROOT;
	code_step_take(state, rule, &step);
	return true;
}

/* Do the two disagree on a register that the rest of the walk depends on? */
static bool contradicts(const struct arch *arch, const struct frame_regs *by_code,
			const struct frame_regs *by_rule)
{
	const u8 needed[] = { arch->sp, arch->pc, arch->fp };

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		if (frame_regs_has(by_code, needed[i]) && frame_regs_has(by_rule, needed[i]) &&
		    by_code->value[needed[i]] != by_rule->value[needed[i]])
			return true;
	}
	return false;
}

void step_by_checked_rule(struct unwind_state *state, struct caller *caller)
{
	struct unwind_frame *frame = unwind_top(state);
	struct frame_regs by_rule = state->regs, by_code = state->regs;
	const struct rule *code;
	struct caller other;
	struct step step;

	frame->fault = unwind_try_rule(state, frame->info->rule, &frame->step, caller);
	if (frame->fault)
		return;
	step_restore(state->arch, frame->info->rule, &frame->step, &state->memory, &by_rule);
	code = try_code(state, CODE_TO_RETURN, &step, &other);
	if (code)
		step_restore(state->arch, code, &step, &state->memory, &by_code);
	if (code && contradicts(state->arch, &by_code, &by_rule)) {
		frame->fault = FAULT_CONTRADICTED;
		*caller = other;
		code_step_take(state, code, &step);
	} else if (!code &&
		   call_link(state->input.pc_cache, caller->info, frame->info) == LINK_REFUTED) {
		frame->fault = FAULT_WRONG_CALL;
	} else {
		state->regs = by_rule;
		frame->method = METHOD_RULE;
	}
}

void step_by_call_site_rule(struct unwind_state *state, struct caller *caller)
{
	struct unwind_frame *frame = unwind_top(state);
	const struct rule *rule = frame->info->rule, *code = NULL;
	struct caller other;
	struct step step;

	for (int direction = 0; !code && direction < NR_CODE_DIRECTIONS; direction++)
		code = try_code(state, direction, &step, &other);
	frame->fault = unwind_try_rule(state, rule, &frame->step, caller);
	if (code && (frame->fault || step.cfa != frame->step.cfa ||
		     step.return_address != frame->step.return_address)) {
		frame->fault = FAULT_NONE;
		frame->step = step;
		*caller = other;
		code_step_take(state, code, &step);
		return;
	}
	if (!code && !frame->fault &&
	    call_link(state->input.pc_cache, caller->info, frame->info) == LINK_REFUTED)
		frame->fault = FAULT_WRONG_CALL;
	if (frame->fault)
		return;
	step_restore(state->arch, rule, &frame->step, &state->memory, &state->regs);
	frame->method = METHOD_RULE;
}
