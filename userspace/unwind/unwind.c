// SPDX-License-Identifier: GPL-2.0-only
/* Climbing a snapshot by rules and frame pointers. */
#include "unwind/state.h"

/* Steps that one sample may spend on guesses, so that no stack can stall the decoder. */
#define SCAN_BUDGET 100000

static struct site *site_of(struct climb *climb, u64 address)
{
	return site_at(climb->in.sites, climb->in.layout, address, climb->in.time);
}

enum step_fault climb_check_return(struct climb *climb, u64 address, struct site **site)
{
	*site = site_of(climb, address - 1);
	switch (site_call(climb->in.sites, *site)) {
	case CALL_NONE:
		return (*site)->kind == SITE_UNMAPPED ? FAULT_NOT_CODE : FAULT_NO_CALL;
	case CALL_PLANTED:
		*site = site_of(climb, address);
		/* A caller's @call is read without asking, and must not depend on earlier walks. */
		site_call(climb->in.sites, *site);
		return FAULT_NONE;
	default:
		return FAULT_NONE;
	}
}

bool climb_push(struct climb *climb, struct site *site, bool interrupted)
{
	const struct frame_regs *regs = &climb->regs;
	const struct arch *arch = climb->arch;
	struct walk_frame *frame;

	if (unlikely(climb->walk->frames.count == MAX_FRAMES))
		return false;
	frame = array_add(&climb->walk->frames);
	if (unlikely(!frame)) {
		climb->in.sites->failed = true;
		return false;
	}
	*frame = (struct walk_frame){
		.site = site,
		.pc = regs->value[arch->pc],
		.sp = regs->valid & BIT(arch->sp) ? regs->value[arch->sp] : 0,
		.fp = regs->valid & BIT(arch->fp) ? regs->value[arch->fp] : 0,
		.interrupted = interrupted,
	};
	if (unlikely(site->kind == SITE_OPAQUE))
		climb_doubt(climb, TRACEDEC_UNCHECKED);
	return true;
}

/* The caller that a step leads to. */
struct caller {
	struct site *site;
	bool interrupted;
};

static enum step_fault check_caller(struct climb *climb, struct walk_frame *frame,
				    struct caller *caller)
{
	frame->step.return_address &= ~climb->in.pointer_mask;
	if (likely(!caller->interrupted))
		return climb_check_return(climb, frame->step.return_address, &caller->site);
	caller->site = site_of(climb, frame->step.return_address);
	return caller->site->kind == SITE_UNMAPPED ? FAULT_NOT_CODE : FAULT_NONE;
}

static enum step_fault by_rule(struct climb *climb, struct walk_frame *frame, struct caller *caller)
{
	const struct rule *rule = frame->site->rule;
	enum step_fault fault = step_locate(rule, &climb->regs, &climb->memory, &frame->step);

	/* A leaf that holds its return address in a register may have no frame at all. */
	if (frame->step.cfa && !rule->signal &&
	    frame->step.cfa < frame->sp + (!frame->interrupted || rule->return_address.load))
		return FAULT_SP_NOT_RISING;
	if (fault)
		return fault;
	caller->interrupted = rule->signal || frame->site->injected;
	fault = check_caller(climb, frame, caller);
	if (fault)
		return fault;
	step_restore(climb->arch, rule, &frame->step, &climb->memory, &climb->regs);
	frame->method = rule->signal ? METHOD_SIGNAL : METHOD_RULE;
	return FAULT_NONE;
}

static enum step_fault by_signal(struct climb *climb, struct walk_frame *frame,
				 struct caller *caller)
{
	struct frame_regs regs = climb->regs;
	enum step_fault fault = step_over_signal(climb->arch, &climb->memory, &regs, &frame->step);

	caller->interrupted = true;
	fault = fault ?: check_caller(climb, frame, caller);
	if (fault)
		return fault;
	climb->regs = regs;
	frame->method = METHOD_SIGNAL;
	return FAULT_NONE;
}

/*
 * On arm64 a frame record may lie anywhere in its frame, so a step by it leaves SP too low. If the
 * caller has a record too, its rule tells how far above that its CFA is, and so where its SP was.
 */
static void settle_sp(struct climb *climb, struct site *caller)
{
	const struct arch *arch = climb->arch;
	const struct rule *rule = caller->rule;
	u64 sp;

	if (arch->lr == NO_REG || !rule || rule->cfa.base != arch->sp ||
	    rule->return_address.base != RULE_BASE_CFA ||
	    shape_frame(climb->in.sites, caller, false) != FRAME_OWN)
		return;
	sp = climb->regs.value[arch->fp] + sizeof(u64) - rule->return_address.offset -
	     rule->cfa.offset;
	climb->regs.value[arch->sp] = max(sp, climb->regs.value[arch->sp]);
}

static enum step_fault by_frame_pointer(struct climb *climb, struct walk_frame *frame,
					struct caller *caller)
{
	const struct arch *arch = climb->arch;
	struct site *site = frame->site;
	enum site_frame whose = site->switches_stack ? FRAME_OWN : climb_frame(climb);
	enum step_fault fault;
	u64 caller_fp;

	if (whose == FRAME_NOT_OWN || !frame->fp || frame->fp % sizeof(u64))
		return FAULT_NO_FRAME;
	frame->step.return_slot = frame->fp + sizeof(u64);
	frame->step.cfa = frame->fp + 2 * sizeof(u64);
	if (frame->fp < frame->sp && !site->switches_stack)
		return FAULT_SP_NOT_RISING;
	if (!memory_word(&climb->memory, frame->fp, &caller_fp) ||
	    !memory_word(&climb->memory, frame->step.return_slot, &frame->step.return_address))
		return FAULT_NO_BYTES;
	caller->interrupted = site->injected;
	fault = check_caller(climb, frame, caller);
	if (fault)
		return fault;
	if (whose == FRAME_UNSURE && scan_suspects_skip(climb, caller->site))
		return FAULT_NO_FRAME;

	step_restore_record(arch, &frame->step, caller_fp, &climb->regs);
	settle_sp(climb, caller->site);
	frame->method = METHOD_FRAME_POINTER;
	return FAULT_NONE;
}

/* Why the walk lacks a word above the stack pointer, or END_FAULT if it should not need it. */
static enum walk_end shortage(const struct climb *climb)
{
	const struct raw_stack *stack = climb->in.stack;

	if (stack->flags & TRACECAP_STACK_SNAPSHOT_CUT)
		return END_SNAPSHOT_CUT;
	if (stack->flags & TRACECAP_STACK_SNAPSHOT_LIMIT)
		return END_SNAPSHOT_LIMIT;
	return stack->flags & TRACECAP_STACK_NO_TOP ? END_NO_BYTES : END_FAULT;
}

/* Does @address fall between the frame and a part of the snapshot, in a page that was not read? */
static bool in_hole(const struct climb *climb, const struct walk_frame *frame, u64 address)
{
	const struct memory *memory = &climb->memory;
	bool frame_was_read = false, more_above = false;

	for (u32 i = 0; i < memory->nr_segments; i++) {
		const struct segment *segment = &memory->segments[i];

		if (segment->flags & TRACECAP_SEGMENT_KERNEL)
			continue;
		frame_was_read |= frame->sp - segment->address < segment->size;
		more_above |= segment->address > address;
	}
	return address >= frame->sp && (more_above || !frame_was_read);
}

/* The last frame's own method has failed: tries the others, or says why the walk ends. */
static enum walk_end recover(struct climb *climb)
{
	const struct walk_frame frame = *climb_top(climb);
	bool has_rule = frame.site->rule && !frame.site->switches_stack;
	bool lacks_input = frame.fault == FAULT_NO_BYTES || frame.fault == FAULT_NO_REGISTER;
	enum walk_end end = shortage(climb);
	u32 index;

	if (frame.fault == FAULT_NO_BYTES) {
		if (end == END_FAULT && in_hole(climb, &frame, frame.step.return_slot ?: frame.sp))
			end = END_NO_BYTES;
		if ((frame.site->switches_stack ||
		     (end != END_FAULT && climb_frame(climb) != FRAME_NOT_OWN)) &&
		    chain_find(climb, &index))
			return chain_on(climb, index);
		/* The caller lies in bytes that we lack, so all that a scan could find is stale. */
		if (has_rule && end != END_FAULT)
			return frame.site->entry ? END_ROOT : end;
	}
	/* The callers are on another stack, so all that this one holds is stale. */
	if (frame.site->switches_stack)
		return end == END_FAULT ? END_NO_BYTES : end;
	/* A guess stands only if the rules above it hold. */
	if (has_rule && climb->scans)
		return END_FAULT;
	if (scan_on(climb) || frame.site->entry)
		return END_ROOT;
	if (lacks_input && !(climb->in.stack->user.valid & BIT(climb->arch->fp)))
		return END_NO_BYTES;
	return has_rule && !lacks_input ? END_FAULT : end;
}

enum walk_end climb_on(struct climb *climb)
{
	while (!hop_on(climb)) {
		struct walk_frame *frame = climb_top(climb);
		const struct site *site = frame->site;
		struct caller caller;

		/* Parent and child run the same code after clone: a leaf may yet have a caller. */
		if (unlikely(site_has_root_rule(site) || (site->entry && !frame->interrupted)))
			return END_ROOT;
		if (unlikely(climb->scans)) {
			if (!climb->budget)
				return END_FAULT;
			climb->budget--;
		}
		/* Before Go 1.21 these keep no frame, and the frame pointer skips their caller. */
		if (unlikely(site->switches_stack) && climb_frame(climb) == FRAME_NOT_OWN)
			climb_doubt(climb, TRACEDEC_RECOVERED);
		if (unlikely(site->sigreturn))
			frame->fault = by_signal(climb, frame, &caller);
		else if (likely(site->rule && !site->switches_stack))
			frame->fault = by_rule(climb, frame, &caller);
		else if (site->entry)
			frame->fault = FAULT_NO_FRAME;
		else
			frame->fault = by_frame_pointer(climb, frame, &caller);
		if (unlikely(frame->fault))
			return recover(climb);
		if (unlikely(!climb_push(climb, caller.site, caller.interrupted)))
			return END_DEPTH_LIMIT;
	}
	return END_ROOT;
}

/*
 * A thread that clone has just made is still in its parent's code, under its parent's rule, but on
 * an empty stack. The system call's result, in register 0 on both machines, tells the two apart.
 */
static bool is_newborn(struct climb *climb)
{
	const struct site *leaf = climb->walk->frames.items[0].site;
	const struct registers *regs = &climb->in.stack->user;
	struct symbol symbol;
	const char *name;

	if (leaf->kind != SITE_FILE || !(regs->valid & BIT(0)) || regs->values[0])
		return false;
	if (leaf->rule && leaf->rule->origin == RULE_CONVENTION &&
	    climb->walk->frames.items[0].fault)
		return true;
	if (!site_symbol(climb->in.sites, leaf, &symbol) || !symbol.name)
		return false;
	name = symbol.name + strspn(symbol.name, "_");
	return !strcmp(name, "clone") || !strcmp(name, "clone3");
}

static enum walk_end climb_snapshot(struct climb *climb)
{
	enum walk_end end = climb_on(climb);

	if (likely(end == END_ROOT && climb->worst == TRACEDEC_COMPLETE) || !is_newborn(climb))
		return end;
	climb->walk->frames.count = 1;
	climb_top(climb)->method = METHOD_NONE;
	climb_top(climb)->fault = FAULT_NONE;
	climb->worst = TRACEDEC_COMPLETE;
	return END_ROOT;
}

static bool has_user_memory(const struct raw_stack *stack)
{
	for (u32 i = 0; i < stack->nr_segments; i++) {
		if (!(stack->segments[i].flags & TRACECAP_SEGMENT_KERNEL))
			return true;
	}
	return false;
}

static enum tracedec_verdict verdict_of(const struct climb *climb, enum walk_end end)
{
	switch (end) {
	case END_ROOT:
		return climb->worst;
	case END_NO_EVIDENCE:
		return TRACEDEC_UNCHECKED;
	case END_FAULT:
	case END_CHAIN_LOST:
		/* Without the file, neither a step from it nor the root can be recognised. */
		if (climb->worst == TRACEDEC_UNCHECKED && climb_top(climb)->site->kind != SITE_FILE)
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

	return (struct arch){ .nr_regs = pc + 1, .pc = pc, .sp = 63, .fp = 63, .lr = NO_REG };
}

int walk_user(const struct walker *walker, struct walk *walk)
{
	const struct raw_stack *stack = walker->stack;
	const struct arch *arch = walker->sites->arch;
	struct arch foreign;
	struct climb climb;

	if (unlikely(!arch)) {
		foreign = foreign_arch(stack);
		arch = &foreign;
	}
	walk->frames.count = 0;
	walk->verdict = TRACEDEC_COMPLETE;
	walk->end = END_ROOT;
	if (stack->flags & TRACECAP_STACK_NO_USER)
		return 0;
	if (!(stack->user.valid & BIT(arch->pc))) {
		walk->verdict = TRACEDEC_UNCHECKED;
		walk->end = END_NO_EVIDENCE;
		return 0;
	}

	climb.in = *walker;
	climb.arch = arch;
	climb.walk = walk;
	climb.memory = memory_of(stack, 0);
	climb.worst = TRACEDEC_COMPLETE;
	climb.scans = 0;
	climb.budget = SCAN_BUDGET;
	frame_regs_load(&climb.regs, arch, &stack->user);
	if (!climb_push(&climb, site_of(&climb, climb.regs.value[arch->pc]), true))
		return -ENOMEM;
	if (climb.regs.valid & BIT(arch->sp) && has_user_memory(stack) &&
	    !(stack->flags & TRACECAP_STACK_COMPAT))
		walk->end = climb_snapshot(&climb);
	else
		walk->end = chain_on(&climb, 0);
	walk->verdict = verdict_of(&climb, walk->end);
	return walker->sites->failed ? -ENOMEM : 0;
}
