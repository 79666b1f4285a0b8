// SPDX-License-Identifier: GPL-2.0-only
/* Unwinding a stack snapshot by rules and frame pointers. */
#include "unwind/state.h"

/* Steps that one sample may spend on scans, so that no stack can stall the decoder. */
#define SCAN_BUDGET 100000

enum step_fault unwind_check_return(struct unwind_state *state, u64 address, struct pc_info **info)
{
	*info = unwind_pc_info(state, address - 1);
	switch (pc_call(state->input.pc_cache, *info)) {
	case CALL_NONE:
		return (*info)->kind == PC_UNMAPPED ? FAULT_NOT_CODE : FAULT_NO_CALL;
	case CALL_PLANTED:
		*info = unwind_pc_info(state, address);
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

static enum step_fault check_caller(struct unwind_state *state, struct step *step,
				    struct caller *caller)
{
	step->return_address &= ~state->input.pointer_mask;
	if (likely(!caller->interrupted))
		return unwind_check_return(state, step->return_address, &caller->info);
	caller->info = unwind_pc_info(state, step->return_address);
	return caller->info->kind == PC_UNMAPPED ? FAULT_NOT_CODE : FAULT_NONE;
}

enum step_fault unwind_try_rule(struct unwind_state *state, const struct rule *rule,
				struct step *step, struct caller *caller)
{
	const struct unwind_frame *frame = unwind_top(state);
	enum step_fault fault = step_locate(rule, &state->regs, &state->memory, step);

	/* A leaf that holds its return address in a register may have no frame at all. */
	if (step->cfa && !rule->signal &&
	    step->cfa < frame->sp + (!frame->interrupted || rule->return_address.load))
		return FAULT_SP_NOT_RISING;
	caller->interrupted = rule->signal || frame->info->injected;
	return fault ?: check_caller(state, step, caller);
}

static enum step_fault step_by_rule(struct unwind_state *state, struct unwind_frame *frame,
				    struct caller *caller)
{
	const struct rule *rule = frame->info->rule;
	enum step_fault fault = unwind_try_rule(state, rule, &frame->step, caller);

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
	enum step_fault fault =
		step_over_signal(state->arch, pc_sigreturn(state->arch, frame->info),
				 &state->memory, &regs, &frame->step);

	caller->interrupted = true;
	fault = fault ?: check_caller(state, &frame->step, caller);
	if (fault)
		return fault;
	state->regs = regs;
	frame->method = METHOD_SIGNAL;
	return FAULT_NONE;
}

/* Go's table comes from its assembler, and its code follows no C convention. */
static bool should_check_rule(const struct unwind_state *state, const struct rule *rule)
{
	return state->check_rules && !state->scans && !rule->signal &&
	       rule->origin != RULE_GO_TABLE;
}

/* Tries the last frame's own method. The frame gets a @method if a step was taken. */
static void take_step(struct unwind_state *state, struct unwind_frame *frame, struct caller *caller)
{
	const struct pc_info *info = frame->info;

	/* Before Go 1.21 these keep no frame, and the frame pointer skips their caller. */
	if (unlikely(info->switches_stack) && unwind_frame_state(state) == FRAME_NOT_OWN)
		unwind_mark_gap(state, frame);
	if (unlikely(state->managed.nr_steps) && step_by_runtime(state, &caller->info))
		caller->interrupted = false;
	else if (unlikely(info->sigreturn))
		frame->fault = step_by_signal_frame(state, frame, caller);
	else if (!info->rule || unlikely(info->switches_stack))
		frame->fault = info->entry ? FAULT_NO_FRAME : step_by_frame_pointer(state, caller);
	else if (unlikely(frame->interrupted && info->rule->origin == RULE_EXIDX))
		step_by_call_site_rule(state, caller);
	else if (unlikely(should_check_rule(state, info->rule)))
		step_by_checked_rule(state, caller);
	else
		frame->fault = step_by_rule(state, frame, caller);
}

/* The walk from a scan's candidate takes only steps that can be proved, and not too many. */
static bool scan_may_go_on(struct unwind_state *state)
{
	if (!state->budget || !unwind_can_prove_step(unwind_top(state)->info))
		return false;
	state->budget--;
	return true;
}

enum unwind_end unwind_continue(struct unwind_state *state)
{
	while (unlikely(state->check_rules) || !step_cache_unwind(state)) {
		struct unwind_frame *frame = unwind_top(state);
		struct caller caller;
		enum unwind_end end;

		/* Parent and child run the same code after clone: a leaf may yet have a caller. */
		if (unlikely(frame->info->entry && !frame->interrupted))
			return END_ROOT;
		if (unlikely(pc_has_root_rule(frame->info))) {
			if (frame->info->entry || !step_past_false_root(state, &caller))
				return END_ROOT;
		} else if (unlikely(state->scans) && !scan_may_go_on(state)) {
			return END_FAULT;
		} else {
			take_step(state, frame, &caller);
		}
		if (unlikely(!frame->method) && !unwind_recover(state, &caller, &end))
			return end;
		if (unlikely(!unwind_push(state, caller.info, caller.interrupted)))
			return END_DEPTH_LIMIT;
	}
	return END_ROOT;
}

/* Starts the walk afresh, with the leaf as its only frame. False if memory ran out. */
static bool start_at_leaf(struct unwind_state *state)
{
	state->result->frames.count = 0;
	state->verdict = TRACEDEC_COMPLETE;
	frame_regs_load(&state->regs, state->arch, &state->input.stack->user);
	return unwind_push(state, unwind_pc_info(state, state->regs.value[state->arch->pc]), true);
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

	if (unlikely(state->rule_failed) && start_at_leaf(state)) {
		state->check_rules = true;
		end = unwind_continue(state);
	}
	if (likely(end == END_ROOT && state->verdict == TRACEDEC_COMPLETE) || !is_new_thread(state))
		return end;
	start_at_leaf(state);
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
	state.input.pointer_mask |= arch_instruction_set_bits(arch);
	state.arch = arch;
	state.result = result;
	state.memory = memory_of(arch, stack, SEGMENT_USER_STACK);
	state.managed = managed_segments_of(stack);
	state.scans = 0;
	state.budget = SCAN_BUDGET;
	state.rule_failed = false;
	state.check_rules = false;
	state.rejected.cleared = false;
	if (!start_at_leaf(&state))
		return -ENOMEM;
	if (state.regs.valid & BIT(arch->sp) && has_user_memory(stack) &&
	    !(stack->flags & TRACECAP_STACK_COMPAT))
		result->end = unwind_snapshot(&state);
	else
		result->end = fp_chain_unwind(&state, 0);
	unwind_top(&state)->gap = false;
	result->verdict = verdict_of(&state, result->end);
	return input->pc_cache->failed ? -ENOMEM : 0;
}
