// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/code/code_rule.h"
#include "unwind/code/code_view.h"
#include "unwind/code/prologue.h"

#define MAX_PROLOGUE_INSNS 48
#define MAX_FOLLOWED_INSNS 256

static enum frame_state frame_by_rule(const struct arch *arch, const struct rule *rule)
{
	if (rule->cfa.base == arch->fp)
		return FRAME_OWN;
	/* A C compiler would have defined the CFA by the frame pointer. */
	if (arch->record.ends_frame && rule->origin != RULE_GO_TABLE)
		return FRAME_NOT_OWN;
	for (unsigned int i = 0; i < rule->nr_saved; i++) {
		const struct rule_value *saved = &rule->saved[i];

		if (saved->reg == arch->fp && saved->load && rule->return_address.load &&
		    saved->base == rule->return_address.base &&
		    saved->offset - arch->record.caller_fp ==
			    rule->return_address.offset - arch->record.return_address)
			return FRAME_OWN;
	}
	return FRAME_NOT_OWN;
}

/* Finds where the function sets a frame pointer, or makes a call without having set one. */
static void read_prologue(const struct code_view *code, struct function *function)
{
	const struct arch *arch = code->arch;
	u64 address = function->symbol.start;
	s64 pushed = 0;
	struct insn insn;

	function->frame = FRAME_UNSURE;
	for (int i = 0; i < MAX_PROLOGUE_INSNS && code_view_decode(code, address, &insn); i++) {
		address += insn.size;
		pushed -= insn.sp_change;
		if (insn.kind == INSN_CALL) {
			function->frame = FRAME_NOT_OWN;
			break;
		}
		/* Code without frame pointers may point the register at any part of its frame. */
		if (insn.kind == INSN_SET_FRAME) {
			if (!arch->record.ends_frame || pushed == arch->word_size)
				function->frame = FRAME_OWN;
			break;
		}
	}
	function->prologue_end = address;
}

/* Moves on to the instruction that runs next if no branch is taken. False if that is unknown. */
static bool follow(const struct insn *insn, u64 *address)
{
	*address = insn->kind == INSN_JUMP ? insn->target : *address + insn->size;
	return insn->kind != INSN_JUMP || insn->target;
}

/*
 * What the code from @address does next with the frame pointer. Returns FRAME_OWN if it is in the
 * body of its function, where it has whatever frame the prologue makes.
 */
static enum frame_state look_ahead(const struct code_view *code, u64 address)
{
	struct insn insn;

	for (int i = 0; i < MAX_FOLLOWED_INSNS && code_view_decode(code, address, &insn); i++) {
		if (insn.kind == INSN_RETURN || insn.kind == INSN_SET_FRAME)
			return FRAME_NOT_OWN;
		/* A call that never returns is followed by some other function. */
		if (insn.kind == INSN_POP_FRAME || insn.kind == INSN_CALL)
			return FRAME_OWN;
		/* An indirect jump may be a tail call, after the frame is gone. */
		if (!follow(&insn, &address))
			break;
	}
	return FRAME_UNSURE;
}

/* A function without a name has a frame if it will return through the record. */
static enum frame_state frame_by_return(struct pc_cache *cache, const struct pc_info *info)
{
	const struct code_rule *code = code_rule_at(cache, info, false, CODE_TO_RETURN);
	const struct rule_value *slot = code ? &code->rule.return_address : NULL;

	if (slot && slot->base == cache->arch->fp && slot->load &&
	    slot->offset == cache->arch->record.return_address)
		return FRAME_OWN;
	return FRAME_UNSURE;
}

static enum frame_state frame_by_code(struct pc_cache *cache, struct pc_info *info,
				      bool interrupted)
{
	struct function *function;
	enum frame_state ahead;
	struct code_view code;

	function = pc_function(cache, info);
	code = code_view_of(cache, info, NULL, 0);
	if (!code.arch || !code.text)
		return FRAME_UNSURE;
	ahead = interrupted ? look_ahead(&code, info->address) : FRAME_OWN;
	if (ahead != FRAME_OWN)
		return ahead;
	/* JIT code has entry points that its names do not show, and checks before its prologue. */
	if (!function || !function->symbol.name)
		return info->kind == PC_FILE && !interrupted ? frame_by_return(cache, info) :
							       FRAME_UNSURE;
	if (function->frame == FRAME_UNASKED)
		read_prologue(&code, function);
	return info->address < function->prologue_end ? FRAME_NOT_OWN : function->frame;
}

enum frame_state prologue_frame_state(struct pc_cache *cache, struct pc_info *info,
				      bool interrupted)
{
	u8 *frame = &info->frame_states[interrupted];

	if (cache->arch && cache->arch->record.absent)
		return FRAME_NOT_OWN;
	if (*frame == FRAME_UNASKED)
		*frame = info->rule && cache->arch ? frame_by_rule(cache->arch, info->rule) :
						     frame_by_code(cache, info, interrupted);
	return *frame;
}
