// SPDX-License-Identifier: GPL-2.0-only
/* Unwinding a stack snapshot by rules and frame pointers. */
#include "unwind/state.h"

/* Steps that one sample may spend on guesses, so that no stack can stall the decoder. */
#define SCAN_BUDGET 100000

static struct pc_info *pc_info_of(struct unwind_state *state, u64 address)
{
	return pc_info_at(state->input.pc_cache, state->input.layout, address, state->input.time);
}

enum step_fault unwind_check_return(struct unwind_state *state, u64 address, struct pc_info **info)
{
	*info = pc_info_of(state, address - 1);
	switch (pc_call(state->input.pc_cache, *info)) {
	case CALL_NONE:
		return (*info)->kind == PC_UNMAPPED ? FAULT_NOT_CODE : FAULT_NO_CALL;
	case CALL_PLANTED:
		*info = pc_info_of(state, address);
		/* A caller's @call is read without asking, and must not depend on earlier walks. */
		pc_call(state->input.pc_cache, *info);
		return FAULT_NONE;
	default:
		return FAULT_NONE;
	}
}

bool unwind_push(struct unwind_state *state, struct pc_info *info, bool interrupted)
{
	const struct frame_regs *regs = &state->regs;
	const struct arch *arch = state->arch;
	struct unwind_frame *frame;

	if (unlikely(state->result->frames.count == MAX_FRAMES))
		return false;
	frame = array_add(&state->result->frames);
	if (unlikely(!frame)) {
		state->input.pc_cache->failed = true;
		return false;
	}
	*frame = (struct unwind_frame){
		.info = info,
		.pc = regs->value[arch->pc],
		.sp = regs->valid & BIT(arch->sp) ? regs->value[arch->sp] : 0,
		.fp = regs->valid & BIT(arch->fp) ? regs->value[arch->fp] : 0,
		.interrupted = interrupted,
	};
	if (unlikely(info->kind == PC_MISSING_FILE))
		unwind_lower_verdict(state, TRACEDEC_UNCHECKED);
	return true;
}

/* The caller that a step leads to. */
struct caller {
	struct pc_info *info;
	bool interrupted;
};

static enum step_fault check_caller(struct unwind_state *state, struct unwind_frame *frame,
				    struct caller *caller)
{
	frame->step.return_address &= ~state->input.pointer_mask;
	if (likely(!caller->interrupted))
		return unwind_check_return(state, frame->step.return_address, &caller->info);
	caller->info = pc_info_of(state, frame->step.return_address);
	return caller->info->kind == PC_UNMAPPED ? FAULT_NOT_CODE : FAULT_NONE;
}

static enum step_fault step_by_rule(struct unwind_state *state, struct unwind_frame *frame,
				    struct caller *caller)
{
	const struct rule *rule = frame->info->rule;
	enum step_fault fault = step_locate(rule, &state->regs, &state->memory, &frame->step);

	/* A leaf that holds its return address in a register may have no frame at all. */
	if (frame->step.cfa && !rule->signal &&
	    frame->step.cfa < frame->sp + (!frame->interrupted || rule->return_address.load))
		return FAULT_SP_NOT_RISING;
	if (fault)
		return fault;
	caller->interrupted = rule->signal || frame->info->injected;
	fault = check_caller(state, frame, caller);
	if (fault)
		return fault;
	step_restore(state->arch, rule, &frame->step, &state->memory, &state->regs);
	frame->method = rule->signal ? METHOD_SIGNAL : METHOD_RULE;
	return FAULT_NONE;
}

static enum step_fault step_by_signal_frame(struct unwind_state *state, struct unwind_frame *frame,
					    struct caller *caller)
{
	struct frame_regs regs = state->regs;
	enum step_fault fault = step_over_signal(state->arch, &state->memory, &regs, &frame->step);

	caller->interrupted = true;
	fault = fault ?: check_caller(state, frame, caller);
	if (fault)
		return fault;
	state->regs = regs;
	frame->method = METHOD_SIGNAL;
	return FAULT_NONE;
}

/*
 * Where a frame record may lie anywhere in its frame, a step by it leaves SP too low. If the
 * caller has a record too, its rule tells how far above that its CFA is, and so where its SP was.
 */
static void correct_caller_sp(struct unwind_state *state, struct pc_info *caller)
{
	const struct arch *arch = state->arch;
	const struct rule *rule = caller->rule;
	u64 sp;

	if (arch->record.ends_frame || !rule || rule->cfa.base != arch->sp ||
	    rule->return_address.base != RULE_BASE_CFA ||
	    prologue_frame_state(state->input.pc_cache, caller, false) != FRAME_OWN)
		return;
	sp = state->regs.value[arch->fp] + arch->record.return_address -
	     rule->return_address.offset - rule->cfa.offset;
	state->regs.value[arch->sp] = max(sp, state->regs.value[arch->sp]);
}

static enum step_fault step_by_frame_pointer(struct unwind_state *state, struct unwind_frame *frame,
					     struct caller *caller)
{
	const struct arch *arch = state->arch;
	struct pc_info *info = frame->info;
	enum frame_state frame_state = info->switches_stack ? FRAME_OWN : unwind_frame_state(state);
	enum step_fault fault;
	u64 caller_fp;

	if (frame_state == FRAME_NOT_OWN || !frame->fp || frame->fp % arch->word_size)
		return FAULT_NO_FRAME;
	frame->step.return_slot = frame->fp + arch->record.return_address;
	frame->step.cfa = frame->fp + arch->record.end;
	if (frame->fp < frame->sp && !info->switches_stack)
		return FAULT_SP_NOT_RISING;
	if (!memory_word(&state->memory, frame->fp + arch->record.caller_fp, &caller_fp) ||
	    !memory_word(&state->memory, frame->step.return_slot, &frame->step.return_address))
		return FAULT_NO_BYTES;
	caller->interrupted = info->injected;
	fault = check_caller(state, frame, caller);
	if (fault)
		return fault;
	if (frame_state == FRAME_UNSURE && scan_suspects_skip(state, caller->info))
		return FAULT_NO_FRAME;

	step_restore_record(arch, &frame->step, caller_fp, &state->regs);
	correct_caller_sp(state, caller->info);
	frame->method = METHOD_FRAME_POINTER;
	return FAULT_NONE;
}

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

/* The last frame's own method has failed: tries the others, or says why the walk ends. */
static enum unwind_end recover(struct unwind_state *state)
{
	const struct unwind_frame frame = *unwind_top(state);
	bool has_rule = frame.info->rule && !frame.info->switches_stack;
	bool lacks_input = frame.fault == FAULT_NO_BYTES || frame.fault == FAULT_NO_REGISTER;
	enum unwind_end end = end_for_missing_bytes(state);
	u32 index;

	if (frame.fault == FAULT_NO_BYTES) {
		if (end == END_FAULT && in_hole(state, &frame, frame.step.return_slot ?: frame.sp))
			end = END_NO_BYTES;
		if ((frame.info->switches_stack ||
		     (end != END_FAULT && unwind_frame_state(state) != FRAME_NOT_OWN)) &&
		    fp_chain_find(state, &index))
			return fp_chain_unwind(state, index);
		/* The caller lies in bytes that we lack, so all that a scan could find is stale. */
		if (has_rule && end != END_FAULT)
			return frame.info->entry ? END_ROOT : end;
	}
	/* The callers are on another stack, so all that this one holds is stale. */
	if (frame.info->switches_stack)
		return end == END_FAULT ? END_NO_BYTES : end;
	/* A guess stands only if the rules above it hold. */
	if (has_rule && state->scans)
		return END_FAULT;
	if (scan_unwind(state) || frame.info->entry)
		return END_ROOT;
	if (lacks_input && !(state->input.stack->user.valid & BIT(state->arch->fp)))
		return END_NO_BYTES;
	return has_rule && !lacks_input ? END_FAULT : end;
}

enum unwind_end unwind_continue(struct unwind_state *state)
{
	while (!step_cache_unwind(state)) {
		struct unwind_frame *frame = unwind_top(state);
		const struct pc_info *info = frame->info;
		struct caller caller;

		/* Parent and child run the same code after clone: a leaf may yet have a caller. */
		if (unlikely(pc_has_root_rule(info) || (info->entry && !frame->interrupted)))
			return END_ROOT;
		if (unlikely(state->scans)) {
			if (!state->budget)
				return END_FAULT;
			state->budget--;
		}
		/* Before Go 1.21 these keep no frame, and the frame pointer skips their caller. */
		if (unlikely(info->switches_stack) && unwind_frame_state(state) == FRAME_NOT_OWN)
			unwind_lower_verdict(state, TRACEDEC_RECOVERED);
		if (unlikely(state->managed.nr_steps) && step_by_runtime(state, &caller.info))
			caller.interrupted = false;
		else if (unlikely(info->sigreturn))
			frame->fault = step_by_signal_frame(state, frame, &caller);
		else if (likely(info->rule && !info->switches_stack))
			frame->fault = step_by_rule(state, frame, &caller);
		else if (info->entry)
			frame->fault = FAULT_NO_FRAME;
		else
			frame->fault = step_by_frame_pointer(state, frame, &caller);
		if (unlikely(frame->fault))
			return recover(state);
		if (unlikely(!unwind_push(state, caller.info, caller.interrupted)))
			return END_DEPTH_LIMIT;
	}
	return END_ROOT;
}

/*
 * A thread that clone has just made is still in its parent's code, under its parent's rule, but on
 * an empty stack. The system call's result tells the two apart.
 */
static bool is_new_thread(struct unwind_state *state)
{
	const struct pc_info *leaf = state->result->frames.items[0].info;
	const struct registers *regs = &state->input.stack->user;
	struct symbol symbol;
	u8 result = state->arch->syscall_result;
	const char *name;

	if (leaf->kind != PC_FILE || !(regs->valid & BIT(result)) || regs->values[result])
		return false;
	if (leaf->rule && leaf->rule->origin == RULE_CONVENTION &&
	    state->result->frames.items[0].fault)
		return true;
	if (!pc_symbol(state->input.pc_cache, leaf, &symbol) || !symbol.name)
		return false;
	name = symbol.name + strspn(symbol.name, "_");
	return !strcmp(name, "clone") || !strcmp(name, "clone3");
}

static enum unwind_end unwind_snapshot(struct unwind_state *state)
{
	enum unwind_end end = unwind_continue(state);

	if (likely(end == END_ROOT && state->verdict == TRACEDEC_COMPLETE) || !is_new_thread(state))
		return end;
	state->result->frames.count = 1;
	unwind_top(state)->method = METHOD_NONE;
	unwind_top(state)->fault = FAULT_NONE;
	state->verdict = TRACEDEC_COMPLETE;
	return END_ROOT;
}

static bool has_user_memory(const struct raw_stack *stack)
{
	for (u32 i = 0; i < stack->nr_segments; i++) {
		if (stack->segments[i].kind == SEGMENT_USER_STACK)
			return true;
	}
	return false;
}

static enum tracedec_verdict verdict_of(const struct unwind_state *state, enum unwind_end end)
{
	switch (end) {
	case END_ROOT:
		return state->verdict;
	case END_NO_EVIDENCE:
		return TRACEDEC_UNCHECKED;
	case END_FAULT:
	case END_CHAIN_LOST:
		/* Without the file, neither a step from it nor the root can be recognised. */
		if (state->verdict == TRACEDEC_UNCHECKED &&
		    unwind_top(state)->info->kind != PC_FILE)
			return TRACEDEC_UNCHECKED;
		return end == END_FAULT ? TRACEDEC_BROKEN : TRACEDEC_TRUNCATED;
	default:
		return TRACEDEC_TRUNCATED;
	}
}

/* On a machine that we cannot unwind, the last register given is the program counter. */
static struct arch foreign_arch(const struct raw_stack *stack)
{
	u8 pc = min(63 - __builtin_clzll(stack->user.valid | 1), MAX_REGS - 1);

	return (struct arch){ .word_size = sizeof(u64),
			      .nr_regs = pc + 1,
			      .pc = pc,
			      .sp = 63,
			      .fp = 63,
			      .lr = NO_REG };
}

int unwind_user(const struct unwind_input *input, struct unwind_result *result)
{
	const struct raw_stack *stack = input->stack;
	const struct arch *arch = input->pc_cache->arch;
	struct arch foreign;
	struct unwind_state state;

	if (unlikely(!arch)) {
		foreign = foreign_arch(stack);
		arch = &foreign;
	}
	result->frames.count = 0;
	result->verdict = TRACEDEC_COMPLETE;
	result->end = END_ROOT;
	if (stack->flags & TRACECAP_STACK_NO_USER)
		return 0;
	if (!(stack->user.valid & BIT(arch->pc))) {
		result->verdict = TRACEDEC_UNCHECKED;
		result->end = END_NO_EVIDENCE;
		return 0;
	}

	state.input = *input;
	state.arch = arch;
	state.result = result;
	state.memory = memory_of(arch, stack, SEGMENT_USER_STACK);
	state.managed = managed_segments_of(stack);
	state.verdict = TRACEDEC_COMPLETE;
	state.scans = 0;
	state.budget = SCAN_BUDGET;
	frame_regs_load(&state.regs, arch, &stack->user);
	if (!unwind_push(&state, pc_info_of(&state, state.regs.value[arch->pc]), true))
		return -ENOMEM;
	if (state.regs.valid & BIT(arch->sp) && has_user_memory(stack) &&
	    !(stack->flags & TRACECAP_STACK_COMPAT))
		result->end = unwind_snapshot(&state);
	else
		result->end = fp_chain_unwind(&state, 0);
	result->verdict = verdict_of(&state, result->end);
	return input->pc_cache->failed ? -ENOMEM : 0;
}
