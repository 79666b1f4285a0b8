// SPDX-License-Identifier: GPL-2.0-only
#include "validate/fp_divergence.h"
#include "validate/rule_check.h"
#include "unwind/code/prologue.h"

#define MAX_PROLOGUE_INSNS 24
#define MAX_EPILOGUE_INSNS 12

/* Code without frame pointers may point that register at a buffer; the rule tells which it is. */
static bool makes_frame(const struct code_view *code, const struct pc_info *info, u64 address)
{
	const struct rule *rule;

	if (info->kind != PC_FILE || !code->arch->record.ends_frame ||
	    image_rule(info->image, address, &rule) <= 0 || rule->origin == RULE_GO_TABLE)
		return true;
	if (rule->cfa.base == code->arch->fp)
		return true;
	/* A function that realigns its stack finds the CFA by an expression. */
	for (unsigned int i = 0; i < rule->nr_saved; i++)
		if (rule->saved[i].reg == code->arch->fp && rule->saved[i].base != RULE_BASE_CFA)
			return true;
	return false;
}

static bool prologue_follows(const struct code_view *code, const struct pc_info *info, u64 address)
{
	struct insn insn;

	for (int i = 0; i < MAX_PROLOGUE_INSNS && code_view_decode(code, address, &insn); i++) {
		address += insn.size;
		if (insn.kind == INSN_SET_FRAME)
			return makes_frame(code, info, address);
		if (insn.kind == INSN_CALL || insn.kind == INSN_RETURN || insn.kind == INSN_JUMP ||
		    address == code->function_end)
			break;
	}
	return false;
}

static bool return_follows(const struct code_view *code, u64 address)
{
	struct insn insn;

	for (int i = 0; i < MAX_EPILOGUE_INSNS && code_view_decode(code, address, &insn); i++) {
		if (insn.kind == INSN_RETURN || insn.kind == INSN_JUMP)
			return !code_view_holds(code, insn.target);
		if (insn.kind == INSN_CALL || insn.kind == INSN_POP_FRAME)
			break;
		address += insn.size;
	}
	return false;
}

static enum fp_divergence refine_by_position(const struct unwind_input *input,
					     const struct unwind_frame *frame,
					     enum fp_divergence otherwise)
{
	const struct pc_info *info = frame->info;
	struct code_view code;

	if (!frame->interrupted)
		return otherwise;
	code = code_view_of(input->pc_cache, info, NULL, 0);
	if (prologue_follows(&code, info, info->address))
		return DIVERGENCE_PROLOGUE;
	if (code.function_end && return_follows(&code, info->address) &&
	    prologue_follows(&code, info, code.function_start))
		return DIVERGENCE_EPILOGUE;
	return otherwise;
}

static bool is_main(const struct unwind_input *input, const struct pc_info *info)
{
	struct symbol symbol;

	return pc_symbol(input->pc_cache, info, &symbol) && symbol.name &&
	       !strcmp(symbol.name, "main");
}

/* Skipping start_thread and clone, or the two functions between _start and main, is harmless. */
static bool starts_thread(const struct unwind_input *input, const struct unwind_result *walk,
			  size_t index)
{
	const struct unwind_frame *frame = &walk->frames.items[index];
	size_t left = walk->frames.count - index;

	if (walk->end != END_ROOT || frame->interrupted || left > 3)
		return false;
	if (left == 1 || is_main(input, frame[-1].info))
		return true;
	if (frame->info->image != frame[1].info->image)
		return false;
	return left == 2 || frame[2].info->image != frame->info->image;
}

/* Does the frame pointer lead to a record in this frame that names its caller? */
static bool has_record(const struct unwind_input *input, struct memory *memory,
		       const struct unwind_frame *frame)
{
	const struct frame_record *record = &input->pc_cache->arch->record;
	u64 caller_fp, address;

	if (frame->method == METHOD_FRAME_POINTER)
		return true;
	return frame->fp >= frame->sp && frame->fp < frame[1].sp &&
	       memory_word(memory, frame->fp + record->caller_fp, &caller_fp) &&
	       caller_fp == frame[1].fp &&
	       memory_word(memory, frame->fp + record->return_address, &address) &&
	       (address & ~input->pointer_mask) == frame[1].pc;
}

/* Without the stack only the code can say whether the chain passed through this function. */
static enum fp_divergence divergence_in_chain(const struct unwind_input *input,
					      const struct unwind_frame *frame)
{
	const struct rule *rule = frame->info->rule;
	enum fp_divergence how = DIVERGENCE_NO_FRAME;

	if (frame->info->switches_stack ||
	    prologue_frame_state(input->pc_cache, frame->info, frame->interrupted) != FRAME_NOT_OWN)
		return frame->method == METHOD_NONE ? DIVERGENCE_UNKNOWN : DIVERGENCE_NONE;
	if (rule && rule_find_register(rule, input->pc_cache->arch->fp))
		how = DIVERGENCE_FP_CLOBBERED;
	return refine_by_position(input, frame, how);
}

enum fp_divergence fp_divergence_of(const struct unwind_input *input,
				    const struct unwind_result *walk, u32 *index)
{
	struct memory memory = memory_of(input->pc_cache->arch, input->stack, SEGMENT_USER_STACK);

	if (!input->pc_cache->arch || !walk->frames.count ||
	    (input->stack->flags & STACK_FOREIGN_CHAIN) || input->pc_cache->arch->record.absent)
		return DIVERGENCE_UNKNOWN;
	for (*index = 0;; ++*index) {
		const struct unwind_frame *frame = &walk->frames.items[*index];
		enum fp_divergence how;

		if (frame->method == METHOD_NONE && walk->end == END_ROOT)
			return DIVERGENCE_NONE;
		if (frame->method == METHOD_SIGNAL)
			return DIVERGENCE_SIGNAL;
		if (frame->method == METHOD_NONE || frame->method == METHOD_CHAIN || !frame[1].sp)
			how = frame->fault && frame->sp && input->stack->nr_segments ?
				      DIVERGENCE_UNKNOWN :
				      divergence_in_chain(input, frame);
		else if (has_record(input, &memory, frame))
			how = DIVERGENCE_NONE;
		else if (frame->fault && frame->info->rule)
			how = DIVERGENCE_UNKNOWN;
		else
			how = refine_by_position(input, frame,
						 frame->fp == frame[1].fp ?
							 DIVERGENCE_NO_FRAME :
							 DIVERGENCE_FP_CLOBBERED);
		if (how != DIVERGENCE_NONE)
			return starts_thread(input, walk, *index) ? DIVERGENCE_NONE : how;
	}
}
