// SPDX-License-Identifier: GPL-2.0-only
/* The step over a frame of managed code, by the frame size that the recorder read from the runtime. */
#include "unwind/state.h"

static const struct managed_step *find_step(const struct managed_segments *managed, u64 slot)
{
	size_t low = 0, high = managed->nr_steps;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (managed->steps[middle].slot == slot)
			return &managed->steps[middle];
		if (managed->steps[middle].slot < slot)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

enum step_fault unwind_check_caller(struct unwind_state *state, const struct step *step,
				    struct pc_info **info)
{
	enum step_fault fault = unwind_check_return(state, step->return_address, info);

	if (likely(fault != FAULT_NO_CALL) || !step->return_slot ||
	    !find_step(&state->managed, step->return_slot))
		return fault;
	*info = unwind_pc_info(state, step->return_address);
	pc_call(state->input.pc_cache, *info);
	return FAULT_NONE;
}

static enum step_fault locate_caller(struct unwind_state *state, const struct managed_step *how,
				     struct step *step)
{
	const struct frame_regs *regs = &state->regs;
	u8 base = how->flags & STEP_FROM_FP ? state->arch->fp : state->arch->sp;

	*step = (struct step){};
	if (!frame_regs_has(regs, base))
		return FAULT_NO_REGISTER;
	step->cfa = regs->value[base] + how->caller_sp;
	if (how->flags & STEP_RETURN_IN_REGISTER) {
		if (!unwind_top(state)->interrupted || (u32)how->return_address >= MAX_REGS ||
		    !frame_regs_has(regs, how->return_address))
			return FAULT_NO_REGISTER;
		step->return_address = regs->value[how->return_address];
	} else {
		step->return_slot = regs->value[base] + how->return_address;
		if (!memory_word(&state->memory, step->return_slot, &step->return_address))
			return FAULT_NO_BYTES;
	}
	step->return_address &= ~state->input.pointer_mask;
	return step->cfa < unwind_top(state)->sp + !!step->return_slot ? FAULT_SP_NOT_RISING :
									 FAULT_NONE;
}

/* Managed code saves no register for its caller but the frame pointer. */
static void restore_registers(struct unwind_state *state, const struct managed_step *how,
			      const struct step *step)
{
	const struct arch *arch = state->arch;
	struct frame_regs *regs = &state->regs;
	u64 fp;

	regs->valid &= how->flags & STEP_KEEPS_FP ? BIT(arch->fp) : 0;
	if (!(how->flags & STEP_KEEPS_FP) &&
	    memory_word(&state->memory, step->cfa - how->caller_sp + how->caller_fp, &fp))
		frame_regs_set(regs, arch->fp, fp);
	frame_regs_set(regs, arch->sp, step->cfa);
	frame_regs_set(regs, arch->pc, step->return_address);
}

/* A reader may take native code for the owner of a frame pointer that it has only inherited. */
static bool rule_refutes(const struct unwind_state *state, const struct managed_step *how)
{
	const struct unwind_frame *frame = unwind_top(state);

	return how->flags & STEP_FROM_FP && !frame->interrupted && frame->info->kind == PC_FILE &&
	       frame->info->rule && unwind_frame_state(state) == FRAME_NOT_OWN;
}

bool step_by_runtime(struct unwind_state *state, struct pc_info **caller)
{
	struct unwind_frame *frame = unwind_top(state);
	const struct managed_step *how =
		find_step(&state->managed, unwind_pc_slot(state->result, frame));

	if (!how || how->flags & STEP_UNKNOWN || rule_refutes(state, how))
		return false;
	frame->fault = locate_caller(state, how, &frame->step) ?:
			       unwind_check_caller(state, &frame->step, caller);
	if (!frame->fault) {
		restore_registers(state, how, &frame->step);
		frame->method = METHOD_RUNTIME;
	}
	return true;
}
