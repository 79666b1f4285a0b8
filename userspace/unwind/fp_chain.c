// SPDX-License-Identifier: GPL-2.0-only
/*
 * Following a chain of return addresses that the kernel took, where there are no stack bytes to
 * walk. The binaries still tell whether each address follows a call, and whether a function had a
 * frame for the chain to pass through.
 */
#include "unwind/state.h"

bool fp_chain_find(struct unwind_state *state, u32 *index)
{
	const struct raw_stack *stack = state->input.stack;
	u64 record;

	if (stack->flags & STACK_FOREIGN_CHAIN || !(stack->user.valid & BIT(state->arch->fp)))
		return false;
	record = stack->user.values[state->arch->fp];
	for (*index = 0; *index < stack->nr_chain; ++*index) {
		if (record == unwind_top(state)->fp)
			return true;
		if (!memory_word(&state->memory, record + state->arch->record.caller_fp, &record))
			break;
	}
	return false;
}

/* We know neither the instructions nor the frames of another machine. */
static bool can_judge(const struct unwind_state *state)
{
	return state->input.pc_cache->arch &&
	       !(state->input.stack->flags & (TRACECAP_STACK_COMPAT | STACK_FOREIGN_CHAIN));
}

static bool is_named(struct unwind_state *state, const struct unwind_frame *frame, const char *name)
{
	struct symbol symbol;

	return pc_symbol(state->input.pc_cache, frame->info, &symbol) && symbol.name &&
	       !strcmp(symbol.name, name);
}

/* A C library without frame pointers ends the chain in the function that starts the thread. */
static bool starts_thread(struct unwind_state *state)
{
	static const char *const starters[] = { "__libc_start_call_main", "__libc_start_main",
						"libc_start_main_stage2", "start_thread" };
	const struct unwind_frame *frame = unwind_top(state);

	if (frame->interrupted)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(starters); i++) {
		if (is_named(state, frame, starters[i]))
			return true;
	}
	return frame->info->kind == PC_FILE && frame->info->image != frame[-1].info->image &&
	       is_named(state, frame - 1, "main");
}

static bool at_root(const struct unwind_state *state)
{
	return unwind_top(state)->info->entry || pc_has_root_rule(unwind_top(state)->info);
}

/* Adds the caller that returns to @address, unless the address fails its checks. */
static bool follow(struct unwind_state *state, u64 address, enum step_method method)
{
	struct unwind_frame *frame = unwind_top(state);
	bool interrupted = frame->info->injected;
	struct pc_info *info;

	address &= ~state->input.pointer_mask;
	frame->step = (struct step){ .return_address = address };
	frame->fault = unwind_check_return(state, address + interrupted, &info);
	if (frame->fault == FAULT_NO_CALL && (interrupted || !can_judge(state)))
		frame->fault = FAULT_NONE;
	if (frame->fault)
		return false;
	frame->method = method;
	state->regs.valid = 0;
	frame_regs_set(&state->regs, state->arch->pc, address);
	return unwind_push(state, info, interrupted);
}

/* The caller of a leaf that has not saved its link register is missing from the chain. */
static void follow_link_register(struct unwind_state *state)
{
	const struct rule *rule = unwind_top(state)->info->rule;
	u8 lr = state->arch->lr;

	if (frame_regs_has(&state->regs, lr) && rule && rule->return_address.base == lr &&
	    !rule->return_address.load)
		follow(state, state->regs.value[lr], METHOD_RULE);
}

/* The chain gives no caller for the last frame. @expected says that it should have. */
static enum unwind_end chain_end(struct unwind_state *state, bool exhausted, bool expected)
{
	u32 flags = state->input.stack->flags;

	if (starts_thread(state))
		return END_ROOT;
	if (state->result->frames.count == MAX_FRAMES)
		return END_DEPTH_LIMIT;
	if (exhausted && flags & TRACECAP_STACK_CHAIN_LIMIT)
		return END_CHAIN_LIMIT;
	if (flags & TRACECAP_STACK_SNAPSHOT_CUT)
		return END_SNAPSHOT_CUT;
	if (flags & STACK_NO_CHAIN || !can_judge(state))
		return END_NO_EVIDENCE;
	return !exhausted && expected ? END_FAULT : END_CHAIN_LOST;
}

enum unwind_end fp_chain_unwind(struct unwind_state *state, u32 index)
{
	const struct raw_stack *stack = state->input.stack;
	bool skipped = false;

	if (!can_judge(state))
		unwind_lower_verdict(state, TRACEDEC_UNCHECKED);
	else if (state->result->frames.count == 1)
		follow_link_register(state);

	for (; !at_root(state); index++) {
		enum frame_state frame_state = FRAME_UNSURE;

		if (can_judge(state) && !unwind_top(state)->info->switches_stack)
			frame_state = unwind_frame_state(state);
		if (index == stack->nr_chain || !follow(state, stack->chain[index], METHOD_CHAIN))
			return chain_end(state, index == stack->nr_chain,
					 frame_state == FRAME_OWN && !skipped);
		/* A caller is missing. The frames are real, but only the stack could fill the gap. */
		if (frame_state == FRAME_NOT_OWN) {
			skipped = true;
			unwind_top(state)[-1].gap = true;
			unwind_lower_verdict(state, TRACEDEC_UNCHECKED);
		}
	}
	return END_ROOT;
}
