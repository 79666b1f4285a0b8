// SPDX-License-Identifier: GPL-2.0-only
/*
 * Following a chain of return addresses that the kernel took, where there are no stack bytes to
 * walk. The binaries still tell whether each address follows a call, and whether a function had a
 * frame for the chain to pass through.
 */
#include "unwind/state.h"

bool chain_find(struct climb *climb, u32 *index)
{
	const struct raw_stack *stack = climb->in.stack;
	u64 record;

	if (stack->flags & STACK_FOREIGN_CHAIN || !(stack->user.valid & BIT(climb->arch->fp)))
		return false;
	record = stack->user.values[climb->arch->fp];
	for (*index = 0; *index < stack->nr_chain; ++*index) {
		if (record == climb_top(climb)->fp)
			return true;
		if (!memory_word(&climb->memory, record, &record))
			break;
	}
	return false;
}

/* We know neither the instructions nor the frames of a 32-bit task or another machine. */
static bool can_judge(const struct climb *climb)
{
	return climb->in.sites->arch &&
	       !(climb->in.stack->flags & (TRACECAP_STACK_COMPAT | STACK_FOREIGN_CHAIN));
}

static bool is_named(struct climb *climb, const struct walk_frame *frame, const char *name)
{
	struct symbol symbol;

	return site_symbol(climb->in.sites, frame->site, &symbol) && symbol.name &&
	       !strcmp(symbol.name, name);
}

/* A C library without frame pointers ends the chain in the function that starts the thread. */
static bool starts_thread(struct climb *climb)
{
	static const char *const starters[] = { "__libc_start_call_main", "__libc_start_main",
						"libc_start_main_stage2", "start_thread" };
	const struct walk_frame *frame = climb_top(climb);

	if (frame->interrupted)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(starters); i++) {
		if (is_named(climb, frame, starters[i]))
			return true;
	}
	return frame->site->kind == SITE_FILE && frame->site->image != frame[-1].site->image &&
	       is_named(climb, frame - 1, "main");
}

static bool at_root(const struct climb *climb)
{
	return climb_top(climb)->site->entry || site_has_root_rule(climb_top(climb)->site);
}

/* Adds the caller that returns to @address, unless the address fails its checks. */
static bool follow(struct climb *climb, u64 address, enum step_method method)
{
	struct walk_frame *frame = climb_top(climb);
	bool interrupted = frame->site->injected;
	struct site *site;

	address &= ~climb->in.pointer_mask;
	frame->step = (struct step){ .return_address = address };
	frame->fault = climb_check_return(climb, address + interrupted, &site);
	if (frame->fault == FAULT_NO_CALL && (interrupted || !can_judge(climb)))
		frame->fault = FAULT_NONE;
	if (frame->fault)
		return false;
	frame->method = method;
	climb->regs.valid = 0;
	frame_regs_set(&climb->regs, climb->arch->pc, address);
	return climb_push(climb, site, interrupted);
}

/* The caller of a leaf that has not saved its link register is missing from the chain. */
static void follow_link_register(struct climb *climb)
{
	const struct rule *rule = climb_top(climb)->site->rule;
	u8 lr = climb->arch->lr;

	if (lr != NO_REG && climb->regs.valid & BIT(lr) && rule &&
	    rule->return_address.base == lr && !rule->return_address.load)
		follow(climb, climb->regs.value[lr], METHOD_RULE);
}

/* The chain gives no caller for the last frame. @sound says that it should have. */
static enum walk_end chain_end(struct climb *climb, bool exhausted, bool sound)
{
	u32 flags = climb->in.stack->flags;

	if (starts_thread(climb))
		return END_ROOT;
	if (climb->walk->frames.count == MAX_FRAMES)
		return END_DEPTH_LIMIT;
	if (exhausted && flags & TRACECAP_STACK_CHAIN_LIMIT)
		return END_CHAIN_LIMIT;
	if (flags & TRACECAP_STACK_SNAPSHOT_CUT)
		return END_SNAPSHOT_CUT;
	if (flags & STACK_NO_CHAIN || !can_judge(climb))
		return END_NO_EVIDENCE;
	return !exhausted && sound ? END_FAULT : END_CHAIN_LOST;
}

enum walk_end chain_on(struct climb *climb, u32 index)
{
	const struct raw_stack *stack = climb->in.stack;
	bool astray = false;

	if (!can_judge(climb))
		climb_doubt(climb, TRACEDEC_UNCHECKED);
	else if (climb->walk->frames.count == 1)
		follow_link_register(climb);

	for (; !at_root(climb); index++) {
		enum site_frame whose = FRAME_UNSURE;

		if (can_judge(climb) && !climb_top(climb)->site->switches_stack)
			whose = climb_frame(climb);
		if (index == stack->nr_chain || !follow(climb, stack->chain[index], METHOD_CHAIN))
			return chain_end(climb, index == stack->nr_chain,
					 whose == FRAME_OWN && !astray);
		/* A caller is missing. The frames are real, but only the stack could fill the gap. */
		if (whose == FRAME_NOT_OWN) {
			astray = true;
			climb_doubt(climb, TRACEDEC_UNCHECKED);
		}
	}
	return END_ROOT;
}
