// SPDX-License-Identifier: GPL-2.0-only
/*
 * A sample may interrupt generated code in which HotSpot itself cannot find the caller: a stub, an
 * adapter, or the interpreter between two methods. Such code has its return address in one of a few
 * places. Each is tried, and holds only if all the frames from it to an entry frame do.
 */
#include "runtime/hotspot/stack_walk.h"

#define WORD ((s32)sizeof(u64))

/* How far an adapter or the entry of a method may move SP from the caller's. */
#define MAX_SP_DISTANCE (64 * KIB)

static u64 register_value(const struct java_walk *walk, u8 reg)
{
	const struct registers *regs = walk->snapshot.regs;

	return reg < MAX_REGS && regs->valid & BIT(reg) ? regs->values[reg] : 0;
}

static u64 stack_word(struct java_walk *walk, u64 address)
{
	u64 word;

	return memory_word(&walk->snapshot.memory, address, &word) ? word : 0;
}

/* A guess must lead to at least one caller, even where the snapshot ends. */
static bool try_step(struct java_walk *walk, struct java_frame leaf, struct managed_step step)
{
	leaf.step = step;
	if (java_walk_follow(walk, leaf) && walk->frames.count > 1)
		return true;
	walk->frames.count = 0;
	return false;
}

static bool try_caller_sp(struct java_walk *walk, const struct java_frame *leaf,
			  struct managed_step step, u64 caller_sp)
{
	u64 base = step.flags & STEP_FROM_FP ? leaf->fp : leaf->sp;

	step.caller_sp = (s32)(caller_sp - base);
	return caller_sp - leaf->sp < MAX_SP_DISTANCE && caller_sp % WORD == 0 &&
	       try_step(walk, *leaf, step);
}

static bool is_between_methods(const struct java_frame *leaf)
{
	const struct managed_function *stub = leaf->site ? leaf->site->blob->stub : NULL;

	return leaf->kind == JAVA_FRAME_TRANSITION || (stub && strstr(stub->name, "adapters"));
}

/*
 * Between two methods SP is not the caller's, which a register holds. An adapter leaves a stale copy
 * of the return address behind, so there the register comes first.
 */
static bool try_with_senders(struct java_walk *walk, const struct java_frame *leaf,
			     struct managed_step step)
{
	const struct hotspot_abi *abi = walk->snapshot.arch->runtimes->hotspot;
	bool register_first = is_between_methods(leaf);

	if (!register_first && try_step(walk, *leaf, step))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(abi->sender_sp_regs); i++) {
		if (try_caller_sp(walk, leaf, step, register_value(walk, abi->sender_sp_regs[i])))
			return true;
	}
	return register_first && try_step(walk, *leaf, step);
}

static bool try_without_frame(struct java_walk *walk, const struct java_frame *leaf)
{
	const struct arch *arch = walk->snapshot.arch;

	return try_with_senders(walk, leaf,
				step_by_size(walk->snapshot.arch, arch->call_push_size, false));
}

/* The frame pointer has been pushed, and not yet set. */
static bool try_pushed_fp(struct java_walk *walk, const struct java_frame *leaf)
{
	return stack_word(walk, leaf->sp) == leaf->fp &&
	       try_with_senders(walk, leaf, step_by_size(walk->snapshot.arch, 2 * WORD, true));
}

/* A frame pointer that belongs to an interpreted caller would skip that caller. */
static bool try_record(struct java_walk *walk, const struct java_frame *leaf)
{
	struct managed_step step = step_by_record();

	if (leaf->fp - leaf->sp >= MAX_SP_DISTANCE ||
	    java_frame_looks_interpreted(&walk->snapshot, leaf->sp, leaf->fp))
		return false;
	if (leaf->kind == JAVA_FRAME_TRANSITION && leaf->fp > leaf->sp &&
	    try_caller_sp(walk, leaf, step, stack_word(walk, leaf->fp - WORD)))
		return true;
	return try_with_senders(walk, leaf, step);
}

static bool try_popped_return_address(struct java_walk *walk, const struct java_frame *leaf)
{
	const struct hotspot_abi *abi = walk->snapshot.arch->runtimes->hotspot;
	struct managed_step step = { .slot = SLOT_PC,
				     .flags = STEP_KEEPS_FP | STEP_RETURN_IN_REGISTER };

	for (size_t i = 0; i < abi->nr_return_regs; i++) {
		step.return_address = abi->return_regs[i];
		if (try_with_senders(walk, leaf, step))
			return true;
	}
	return false;
}

/* Where a call leaves its return address in a register, a record that holds the same is the leaf's. */
static bool has_own_record(struct java_walk *walk, const struct java_frame *leaf)
{
	u64 link = register_value(walk, walk->snapshot.arch->lr);

	return link && stack_word(walk, leaf->fp + WORD) == link;
}

static bool try_all(struct java_walk *walk, const struct java_frame *leaf)
{
	return (has_own_record(walk, leaf) && try_record(walk, leaf)) ||
	       try_pushed_fp(walk, leaf) || try_without_frame(walk, leaf) ||
	       try_record(walk, leaf) || try_popped_return_address(walk, leaf);
}

/* Does a return address lie between the leaf and the frame that its frame pointer points to? */
static bool fp_skips_frames(struct java_walk *walk, const struct java_frame *leaf)
{
	const struct jvm *jvm = walk->snapshot.jvm;

	for (u64 slot = leaf->sp; slot < leaf->fp; slot += WORD) {
		u64 word = java_code_address(&walk->snapshot, stack_word(walk, slot));

		if (range_has(jvm->code_cache, word) && !range_has(jvm->interpreter, word))
			return true;
	}
	return false;
}

/* Returns false if the leaf's caller is not known. */
static bool walk_from_interpreter(struct java_walk *walk, struct java_frame *leaf)
{
	u64 bcp = register_value(walk, walk->snapshot.arch->runtimes->hotspot->bcp_reg);
	struct java_frame own = *leaf;
	bool is_own = java_frame_looks_interpreted(&walk->snapshot, leaf->sp, leaf->fp);
	bool skips = is_own && fp_skips_frames(walk, leaf);

	leaf->kind = JAVA_FRAME_TRANSITION;
	if (!bcp || skips || !java_frame_describe_interpreted(&walk->snapshot, &own, bcp)) {
		if (try_all(walk, leaf))
			return true;
		/* Stale words may lie among the operands, so the bytecode pointer outweighs them. */
		if (!java_frame_describe_interpreted(&walk->snapshot, &own, skips ? bcp ?: 1 : 0))
			return false;
	}
	java_walk_follow(walk, own);
	return true;
}

/* The decoder checks a step into native code. */
static bool try_native_caller(struct java_walk *walk, struct java_frame leaf)
{
	struct java_frame caller;

	leaf.step = leaf.site->step;
	leaf.is_entry = true;
	return !(leaf.step.flags & STEP_UNKNOWN) &&
	       java_frame_caller(&walk->snapshot, &leaf, &caller) &&
	       !range_has(walk->snapshot.jvm->code_cache, caller.pc) &&
	       java_walk_follow(walk, leaf);
}

/* A compiled method calls an interpreted one through a stub in its own blob, which is no frame of it. */
static bool try_call_stub(struct java_walk *walk, struct java_frame leaf)
{
	const struct code_blob *blob = leaf.site->blob;

	leaf.kind = JAVA_FRAME_CALL_STUB;
	if (blob->stub || leaf.pc < blob->nmethod.stubs || !try_without_frame(walk, &leaf))
		return false;
	if (range_has(blob->code, walk->frames.items[1].pc))
		return true;
	walk->frames.count = 0;
	return false;
}

static bool walk_from_blob(struct java_walk *walk, struct java_frame *leaf)
{
	const struct code_blob *blob;

	leaf->site = site_at(walk->snapshot.jvm, leaf->pc, true);
	if (!leaf->site)
		return false;
	blob = leaf->site->blob;
	leaf->kind = JAVA_FRAME_BLOB;
	leaf->step = leaf->site->step;
	if (try_call_stub(walk, *leaf))
		return true;
	/* A caller that is lost further up does not put this step in doubt. */
	if (java_walk_follow(walk, *leaf) || walk->frames.count > 2)
		return true;
	walk->frames.count = 0;
	/* The code for a safepoint at a return, and for an exception, runs without the frame. */
	if (!blob->stub && blob->frame_size)
		return try_without_frame(walk, leaf) || try_pushed_fp(walk, leaf);
	return try_native_caller(walk, *leaf) || try_all(walk, leaf) ||
	       (blob->frame_size &&
		try_step(walk, *leaf, step_by_size(walk->snapshot.arch, blob->frame_size, true)));
}

void java_walk_from_leaf(struct java_walk *walk, struct java_frame leaf)
{
	if (range_has(walk->snapshot.jvm->interpreter, leaf.pc) ?
		    walk_from_interpreter(walk, &leaf) :
		    walk_from_blob(walk, &leaf))
		return;
	leaf.step.flags = STEP_UNKNOWN;
	java_walk_follow(walk, leaf);
}
