// SPDX-License-Identifier: GPL-2.0-only
/*
 * What happens when a frame's rule or frame pointer gives no caller: the other methods are tried in
 * the order of their strength, and if none succeeds, the reason for the end of the walk is found.
 */
#include "unwind/code/call_link.h"
#include "unwind/state.h"

#define PAGE_SIZE_MIN 4096
#define LOWEST_MAPPING (64 * KIB) /* vm.mmap_min_addr */
#define USER_ADDRESS_BITS 56
#define MAX_SP_ERROR 128
#define MAX_FRAME_SIZE (8 * MIB) /* the usual limit of a whole stack */

/* Less than the bytes that are taken of a stack whose top is not known. */
#define MAX_STACK_TO_TOP (16 * KIB)

/* Why the walk lacks a word above the stack pointer, or END_FAULT if it should not need it. */
static enum unwind_end end_for_missing_bytes(const struct unwind_state *state)
{
	const struct raw_stack *stack = state->input.stack;

	if (stack->flags & TRACECAP_STACK_SNAPSHOT_CUT)
		return END_SNAPSHOT_CUT;
	if (stack->flags & TRACECAP_STACK_SNAPSHOT_LIMIT)
		return END_SNAPSHOT_LIMIT;
	return stack->flags & TRACECAP_STACK_NO_TOP ? END_NO_BYTES : END_FAULT;
}

/* Does @address fall between the frame and a part of the snapshot, in a page that was not read? */
static bool in_hole(const struct unwind_state *state, const struct unwind_frame *frame, u64 address)
{
	const struct memory *memory = &state->memory;
	bool frame_was_read = false, more_above = false;

	for (u32 i = 0; i < memory->nr_segments; i++) {
		const struct segment *segment = &memory->segments[i];

		if (segment->kind != SEGMENT_USER_STACK)
			continue;
		frame_was_read |= frame->sp - segment->address < segment->size;
		more_above |= segment->address > address;
	}
	return address >= frame->sp && (more_above || !frame_was_read);
}

static bool may_be_address(u64 value)
{
	return value >= LOWEST_MAPPING && value < BIT(USER_ADDRESS_BITS);
}

static const struct code_rule *top_code_rule(struct unwind_state *state,
					     enum code_direction direction)
{
	const struct unwind_frame *frame = unwind_top(state);

	return code_rule_at(state->input.pc_cache, frame->info, frame->interrupted, direction);
}

/*
 * Finds the slot of the last frame's return address where two sources agree on it: the rule and the
 * instructions, or the instructions and a symbol. The slot need not be in the snapshot.
 */
static bool find_return_slot(struct unwind_state *state, struct step *step)
{
	const struct unwind_frame *frame = unwind_top(state);

	for (int direction = 0; direction < NR_CODE_DIRECTIONS; direction++) {
		const struct code_rule *code = top_code_rule(state, direction);

		if (!code)
			continue;
		step_locate(&code->rule, &state->regs, &state->memory, step);
		step->return_address &= ~state->input.pointer_mask;
		if (!frame->info->rule)
			return frame->info->kind == PC_FILE && code->confidence != CODE_UNBOUNDED &&
			       step->cfa >= frame->sp;
		return step->cfa >= frame->sp && step->cfa == frame->step.cfa &&
		       step->return_slot == frame->step.return_slot;
	}
	return false;
}

/* Is @slot the first word after the memory of the stack? */
static bool is_past_top(struct unwind_state *state, u64 slot)
{
	u64 word;

	return slot % PAGE_SIZE_MIN == 0 &&
	       slot - state->result->frames.items[0].sp < MAX_STACK_TO_TOP &&
	       !(state->input.stack->flags &
		 (TRACECAP_STACK_SNAPSHOT_LIMIT | TRACECAP_STACK_SNAPSHOT_CUT)) &&
	       memory_word(&state->memory, slot - state->arch->word_size, &word);
}

static bool starts_function(struct unwind_state *state, struct pc_info *info)
{
	const struct function *function = pc_function(state->input.pc_cache, info);

	return function && function->symbol.start == info->address;
}

/* A wrong rule further down may have left SP a few words off, so that the slot is not the real one. */
static bool is_called_nearby(struct unwind_state *state, const struct step *step)
{
	const struct unwind_frame *frame = unwind_top(state);
	const struct arch *arch = state->arch;

	for (u64 slot = step->cfa - MAX_SP_ERROR; slot < step->cfa + MAX_SP_ERROR;
	     slot += arch->word_size) {
		struct pc_info *caller = slot >= frame->sp ? scan_candidate_at(state, slot) : NULL;

		if (!caller)
			continue;
		if (call_link(state->input.pc_cache, caller, frame->info) == LINK_PROVED ||
		    (step->cfa % arch->stack_alignment &&
		     (slot + arch->word_size) % arch->stack_alignment == 0))
			return true;
	}
	return false;
}

/*
 * No call entered the first function of a fiber. In the place of its return address it has zero,
 * the address of code that ends the fiber, or whatever lies above the stack.
 */
static bool starts_fiber(struct unwind_state *state, const struct step *step)
{
	struct pc_info *info;
	u64 word;

	if (step->return_slot && !memory_word(&state->memory, step->return_slot, &word))
		return is_past_top(state, step->return_slot);
	if (!step->return_address)
		return true;
	/* A trampoline was jumped to with an aligned stack, and never returns. */
	if (step->cfa % state->arch->stack_alignment && !unwind_top(state)->interrupted &&
	    !top_code_rule(state, CODE_TO_RETURN))
		return true;
	if (unwind_check_return(state, step->return_address, &info) == FAULT_NO_CALL)
		return true;
	return starts_function(state, unwind_pc_info(state, step->return_address));
}

/* Does the rule take the CFA from a register or a slot, which points to memory that we lack? */
static bool may_lead_to_other_stack(struct unwind_state *state)
{
	const struct unwind_frame *frame = unwind_top(state);
	const struct rule_value *cfa = &frame->info->rule->cfa;

	if (cfa->base == state->arch->sp && !cfa->load)
		return false;
	if (frame->fault == FAULT_NO_BYTES && !frame->step.cfa)
		return true;
	return (frame->fault == FAULT_NO_BYTES || frame->fault == FAULT_SP_NOT_RISING) &&
	       may_be_address(frame->step.cfa) && frame->step.cfa % state->arch->word_size == 0 &&
	       !memory_seek(&state->memory, frame->step.cfa - state->arch->word_size);
}

/* In the middle of a context switch, the old SP is in some other register. */
static bool is_switching_stacks(struct unwind_state *state)
{
	for (int direction = 0; direction < NR_CODE_DIRECTIONS; direction++) {
		const struct code_rule *code = top_code_rule(state, direction);

		if (code && code->rule.cfa.base != state->arch->sp &&
		    code->rule.cfa.base != state->arch->fp)
			return true;
	}
	return false;
}

/* Is the word in a return slot something like 0xdeadbeef, and not code whose mapping was lost? */
static bool is_filler(const struct unwind_state *state, u64 word)
{
	return !may_be_address(word) || (word <= UINT32_MAX && unwind_top(state)->pc > UINT32_MAX);
}

static enum unwind_end end_at_root(struct unwind_state *state)
{
	unwind_top(state)->fault = FAULT_NONE;
	return END_ROOT;
}

/* The chain that the kernel took may have followed the frame pointer to the other stack. */
static enum unwind_end end_at_other_stack(struct unwind_state *state)
{
	u32 index;

	if (!state->scans && unwind_frame_state(state) == FRAME_OWN && fp_chain_find(state, &index))
		return fp_chain_unwind(state, index);
	unwind_top(state)->fault = FAULT_NO_BYTES;
	return END_OTHER_STACK;
}

/* Ends the walk if its failed step only ran out of the snapshot. */
static bool ends_for_missing_bytes(struct unwind_state *state, enum unwind_end *end)
{
	const struct unwind_frame *frame = unwind_top(state);
	const struct pc_info *info = frame->info;
	struct step step;
	u32 index;

	*end = end_for_missing_bytes(state);
	if (frame->fault == FAULT_NO_BYTES) {
		if (*end == END_FAULT &&
		    in_hole(state, frame, frame->step.return_slot ?: frame->sp))
			*end = END_NO_BYTES;
		if (!state->scans &&
		    (info->switches_stack ||
		     (*end != END_FAULT && unwind_frame_state(state) != FRAME_NOT_OWN)) &&
		    fp_chain_find(state, &index)) {
			*end = fp_chain_unwind(state, index);
			return true;
		}
		/* The caller lies in bytes that we lack, so all that a scan could find is stale. */
		if (info->rule && !info->switches_stack && *end != END_FAULT) {
			if (info->entry ||
			    (!state->scans && is_past_top(state, frame->step.return_slot) &&
			     find_return_slot(state, &step)))
				*end = end_at_root(state);
			return true;
		}
	}
	/* The callers are on another stack, so all that this one holds is stale. */
	if (info->switches_stack && *end != END_SNAPSHOT_CUT)
		*end = END_OTHER_STACK;
	return info->switches_stack;
}

/* Has the rule failed only because the snapshot stopped at an untouched page of a large frame? */
static bool is_above_missing_page(struct unwind_state *state)
{
	const struct unwind_frame *frame = unwind_top(state);
	u64 slot = frame->step.return_slot;

	return state->input.stack->flags & STACK_MAY_END_AT_HOLE && frame->info->rule &&
	       frame->fault == FAULT_NO_BYTES && slot - frame->sp < MAX_FRAME_SIZE &&
	       !is_past_top(state, slot);
}

/* No method has found a caller. @shortage is why the snapshot may lack it, or END_FAULT. */
static enum unwind_end end_without_caller(struct unwind_state *state, enum unwind_end shortage,
					  enum scan_result scan, const struct step *confirmed)
{
	struct unwind_frame *frame = unwind_top(state);
	bool lacks_input = frame->fault == FAULT_NO_BYTES || frame->fault == FAULT_NO_REGISTER;

	if (lacks_input && !(state->input.stack->user.valid & BIT(state->arch->fp)))
		return END_NO_BYTES;
	if (frame->info->rule && may_lead_to_other_stack(state))
		return end_at_other_stack(state);
	if (frame->interrupted && is_switching_stacks(state))
		return end_at_other_stack(state);
	if (confirmed && confirmed->return_address)
		return is_filler(state, confirmed->return_address) ? end_at_root(state) :
								     END_NO_CALLER;
	if (frame->info->rule)
		return lacks_input ? shortage : END_FAULT;
	if (shortage != END_FAULT)
		return shortage;
	if (confirmed && confirmed->return_slot &&
	    !memory_seek(&state->memory, confirmed->return_slot))
		return END_NO_BYTES;
	if (frame->info->kind == PC_JIT)
		return END_NO_CALLER;
	/* A fiber's trampoline without a symbol: it cannot return, and nothing above can have called it. */
	if (scan == SCAN_NOTHING && frame->info->kind == PC_FILE && !frame->interrupted &&
	    frame->info->call == CALL_INDIRECT && !top_code_rule(state, CODE_TO_EXIT))
		return end_at_root(state);
	return END_FAULT;
}

static bool step_by_record(struct unwind_state *state, const struct record_step *record, bool gap,
			   struct caller *caller)
{
	struct unwind_frame *frame = unwind_top(state);

	frame_pointer_restore(state, record);
	*caller = record->caller;
	if (!frame->info->rule)
		frame->step = record->step;
	if (gap) {
		frame->method = METHOD_SCAN;
		unwind_mark_gap(state, frame);
	} else {
		frame->method = METHOD_FRAME_POINTER;
		frame->fault = FAULT_NONE;
	}
	return true;
}

/* Neither the rule nor the instructions give a caller, so only the stack is left. */
static bool search_stack(struct unwind_state *state, struct caller *caller, enum unwind_end *end)
{
	const struct pc_info *info = unwind_top(state)->info;
	struct record_step record;
	bool has_record = !frame_pointer_read(state, &record);
	bool is_linked = has_record && frame_pointer_is_linked(state, &record);
	enum scan_result scan = SCAN_UNPROVED;
	bool is_confirmed;
	struct step step;

	if (has_record && !info->rule && info->kind == PC_FILE &&
	    unwind_frame_state(state) == FRAME_UNSURE && !frame_pointer_may_skip(state, &record))
		return step_by_record(state, &record, false, caller);

	/* Above a fiber's start lie other stacks, in which a scan would find false callers. */
	is_confirmed = !state->scans && (info->rule || !is_linked) &&
		       find_return_slot(state, &step) && !is_called_nearby(state, &step);
	if (is_confirmed && starts_fiber(state, &step)) {
		*end = end_at_root(state);
		return false;
	}
	if (info->rule && may_lead_to_other_stack(state) && top_code_rule(state, CODE_TO_RETURN) &&
	    top_code_rule(state, CODE_TO_RETURN)->rule.cfa.base != state->arch->sp) {
		*end = end_at_other_stack(state);
		return false;
	}

	/* A walk through JIT code proves nothing, so no candidate below such a record can hold. */
	if (!is_linked || info->kind != PC_JIT || unwind_can_prove_step(record.caller.info))
		scan = scan_unwind(state, is_linked ? record.step.return_slot : UINT64_MAX, caller);
	if (scan == SCAN_STEPPED)
		return true;
	if (scan == SCAN_REACHED_ROOT)
		*end = END_ROOT;
	else if (is_linked && !state->scans)
		return step_by_record(state, &record, true, caller);
	else if (!state->scans)
		*end = end_without_caller(state, *end, scan, is_confirmed ? &step : NULL);
	return false;
}

bool unwind_recover(struct unwind_state *state, struct caller *caller, enum unwind_end *end)
{
	const struct pc_info *info = unwind_top(state)->info;

	if (ends_for_missing_bytes(state, end))
		return false;
	if (unwind_top(state)->fault == FAULT_NO_REGISTER && info->rule &&
	    step_with_lost_register(state, caller))
		return true;
	/* The wrong rule may be an earlier one. A scan's candidate stands only if all rules hold. */
	if (info->rule && (state->scans || !state->check_rules)) {
		state->rule_failed |= !state->scans;
		*end = END_FAULT;
		return false;
	}
	if (step_by_code(state, caller))
		return true;
	if (info->entry) {
		*end = END_ROOT;
		return false;
	}
	if (is_above_missing_page(state)) {
		*end = END_NO_BYTES;
		return false;
	}
	return search_stack(state, caller, end);
}
