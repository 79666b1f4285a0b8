// SPDX-License-Identifier: GPL-2.0-only
#include "validate/fp_divergence.h"
#include "unwind/prologue.h"

#define MAX_PROLOGUE_INSNS 24
#define MAX_EPILOGUE_INSNS 12

/* Code without frame pointers may point that register at a buffer; the rule tells which it is. */
static bool makes_frame(const struct code_view *code, const struct site *site, u64 address)
{
	const struct rule *rule;

	if (site->kind != SITE_FILE || code->arch->lr != NO_REG ||
	    image_rule(site->image, address, &rule) <= 0 || rule->origin == RULE_GO_TABLE)
		return true;
	if (rule->cfa.base == code->arch->fp)
		return true;
	/* A function that realigns its stack finds the CFA by an expression. */
	for (unsigned int i = 0; i < rule->nr_saved; i++)
		if (rule->saved[i].reg == code->arch->fp && rule->saved[i].base != RULE_BASE_CFA)
			return true;
	return false;
}

static bool frame_comes(const struct code_view *code, const struct site *site, u64 address)
{
	struct insn insn;

	for (int i = 0; i < MAX_PROLOGUE_INSNS && code_view_decode(code, address, &insn); i++) {
		address += insn.size;
		if (insn.kind == INSN_SET_FRAME)
			return makes_frame(code, site, address);
		if (insn.kind == INSN_CALL || insn.kind == INSN_RETURN || insn.kind == INSN_JUMP ||
		    address == code->function_end)
			break;
	}
	return false;
}

static bool exit_comes(const struct code_view *code, u64 address)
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

static enum parting excuse(const struct walker *walker, const struct walk_frame *frame,
			   enum parting otherwise)
{
	const struct site *site = frame->site;
	struct code_view code;

	if (!frame->interrupted)
		return otherwise;
	code = code_view_of(walker->sites, site, NULL, 0);
	if (frame_comes(&code, site, site->address))
		return PARTING_PROLOGUE;
	if (code.function_end && exit_comes(&code, site->address) &&
	    frame_comes(&code, site, code.function_start))
		return PARTING_EPILOGUE;
	return otherwise;
}

static bool is_main(const struct walker *walker, const struct site *site)
{
	struct symbol symbol;

	return site_symbol(walker->sites, site, &symbol) && symbol.name &&
	       !strcmp(symbol.name, "main");
}

/* Nobody misses start_thread and clone, or the two functions between _start and main. */
static bool starts_thread(const struct walker *walker, const struct walk *walk, size_t index)
{
	const struct walk_frame *frame = &walk->frames.items[index];
	size_t left = walk->frames.count - index;

	if (walk->end != END_ROOT || frame->interrupted || left > 3)
		return false;
	if (left == 1 || is_main(walker, frame[-1].site))
		return true;
	if (frame->site->image != frame[1].site->image)
		return false;
	return left == 2 || frame[2].site->image != frame->site->image;
}

/* Does the frame pointer lead to a record in this frame that names its caller? */
static bool has_record(const struct walker *walker, struct memory *memory,
		       const struct walk_frame *frame)
{
	u64 caller_fp, address;

	if (frame->method == METHOD_FRAME_POINTER)
		return true;
	return frame->fp >= frame->sp && frame->fp < frame[1].sp &&
	       memory_word(memory, frame->fp, &caller_fp) && caller_fp == frame[1].fp &&
	       memory_word(memory, frame->fp + sizeof(u64), &address) &&
	       (address & ~walker->pointer_mask) == frame[1].pc;
}

/* Without the stack only the code can say whether the chain passed through this function. */
static enum parting part_in_chain(const struct walker *walker, const struct walk_frame *frame)
{
	const struct rule *rule = frame->site->rule;
	enum parting how = PARTING_SKIPS;

	if (frame->site->switches_stack ||
	    shape_frame(walker->sites, frame->site, frame->interrupted) != FRAME_NOT_OWN)
		return frame->method == METHOD_NONE ? PARTING_UNKNOWN : PARTING_NEVER;
	for (unsigned int i = 0; rule && i < rule->nr_saved; i++)
		if (rule->saved[i].reg == walker->sites->arch->fp)
			how = PARTING_ASTRAY;
	return excuse(walker, frame, how);
}

enum parting parting_of(const struct walker *walker, const struct walk *walk, u32 *index)
{
	struct memory memory = memory_of(walker->stack, 0);

	if (!walker->sites->arch || !walk->frames.count ||
	    (walker->stack->flags & (TRACECAP_STACK_COMPAT | STACK_FOREIGN_CHAIN)))
		return PARTING_UNKNOWN;
	for (*index = 0;; ++*index) {
		const struct walk_frame *frame = &walk->frames.items[*index];
		enum parting how;

		if (frame->method == METHOD_NONE && walk->end == END_ROOT)
			return PARTING_NEVER;
		if (frame->method == METHOD_SIGNAL)
			return PARTING_SIGNAL;
		if (frame->method == METHOD_NONE || frame->method == METHOD_CHAIN || !frame[1].sp)
			how = frame->fault && frame->sp && walker->stack->nr_segments ?
				      PARTING_UNKNOWN :
				      part_in_chain(walker, frame);
		else if (has_record(walker, &memory, frame))
			how = PARTING_NEVER;
		else if (frame->fault && frame->site->rule)
			how = PARTING_UNKNOWN;
		else
			how = excuse(walker, frame,
				     frame->fp == frame[1].fp ? PARTING_SKIPS : PARTING_ASTRAY);
		if (how != PARTING_NEVER)
			return starts_thread(walker, walk, *index) ? PARTING_NEVER : how;
	}
}
