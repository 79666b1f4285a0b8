// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/prologue.h"

#define MAX_PROLOGUE_INSNS 48
#define MAX_FOLLOWED_INSNS 256
#define MAX_READ_FUNCTION (8 * KIB)
#define INSN_CACHE_SIZE 2048

/* What an instruction does to the flow of control and to SP. Nearby addresses ask about the same ones. */
struct cached_insn {
	const u8 *text;
	u64 address;
	u64 target;
	s32 sp_change;
	u8 kind;
	u8 size; /* 0 if there is no instruction */
	bool loses_sp; /* it moves SP by an amount that is not constant */
};

struct code {
	const struct arch *arch;
	struct cached_insn *insn_cache;
	const u8 *text;
	u64 start;
	size_t size;
};

static bool code_of(struct pc_cache *cache, const struct pc_info *info, struct code *code)
{
	code->arch = cache->arch;
	code->text = pc_text(info, &code->start, &code->size);
	if (!code->arch || !code->text)
		return false;
	cache->insn_cache =
		cache->insn_cache ?: calloc(INSN_CACHE_SIZE, sizeof(*cache->insn_cache));
	cache->failed |= !cache->insn_cache;
	code->insn_cache = cache->insn_cache;
	return code->insn_cache;
}

static bool decode(const struct code *code, u64 address, struct cached_insn *cached_insn)
{
	struct cached_insn *known = &code->insn_cache[address % INSN_CACHE_SIZE];
	const struct arch *arch = code->arch;
	u64 at = address - code->start;
	struct insn insn;

	if (at >= code->size)
		return false;
	if (known->text != code->text + at || known->address != address) {
		*known = (struct cached_insn){ .text = code->text + at, .address = address };
		if (arch->decode(known->text, code->size - at, address, &insn)) {
			known->target = insn.target;
			known->sp_change = (s32)insn.sp_change;
			known->kind = insn.kind;
			known->size = insn.size;
			known->loses_sp = insn.kind != INSN_CALL && insn.written & BIT(arch->sp) &&
					  !known->sp_change;
		}
	}
	*cached_insn = *known;
	return cached_insn->size;
}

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
static void read_prologue(const struct code *code, struct function *function)
{
	u64 address = function->symbol.start;
	struct cached_insn insn;

	function->frame = FRAME_UNSURE;
	for (int i = 0; i < MAX_PROLOGUE_INSNS && decode(code, address, &insn); i++) {
		address += insn.size;
		if (insn.kind == INSN_CALL || insn.kind == INSN_SET_FRAME) {
			function->frame = insn.kind == INSN_CALL ? FRAME_NOT_OWN : FRAME_OWN;
			break;
		}
	}
	function->prologue_end = address;
}

/* Moves on to the instruction that runs next if no branch is taken. False if that is unknown. */
static bool follow(const struct cached_insn *insn, u64 *address)
{
	*address = insn->kind == INSN_JUMP ? insn->target : *address + insn->size;
	return insn->kind != INSN_JUMP || insn->target;
}

/* Does the code from @address return, or set up its frame, with the frame pointer as it is? */
static bool is_frameless(const struct code *code, u64 address)
{
	struct cached_insn insn;

	for (int i = 0; i < MAX_FOLLOWED_INSNS && decode(code, address, &insn); i++) {
		if (insn.kind == INSN_RETURN || insn.kind == INSN_SET_FRAME)
			return true;
		/* A call that never returns is followed by some other function. */
		if (insn.kind == INSN_POP_FRAME || insn.kind == INSN_CALL ||
		    !follow(&insn, &address))
			break;
	}
	return false;
}

static enum frame_state frame_by_code(struct pc_cache *cache, struct pc_info *info,
				      bool interrupted)
{
	struct function *function;
	struct code code;

	if (!code_of(cache, info, &code))
		return FRAME_UNSURE;
	if (interrupted && is_frameless(&code, info->address))
		return FRAME_NOT_OWN;
	/* JIT code has entry points that its names do not show, and checks before its prologue. */
	function = pc_function(cache, info);
	if (!function || !function->symbol.name)
		return FRAME_UNSURE;
	if (function->frame == FRAME_UNASKED)
		read_prologue(&code, function);
	return info->address < function->prologue_end ? FRAME_NOT_OWN : function->frame;
}

enum frame_state prologue_frame_state(struct pc_cache *cache, struct pc_info *info,
				      bool interrupted)
{
	u8 *frame = &info->frame_states[interrupted];

	if (*frame == FRAME_UNASKED)
		*frame = info->rule && cache->arch ? frame_by_rule(cache->arch, info->rule) :
						     frame_by_code(cache, info, interrupted);
	return *frame;
}

/* Follows the code from @address to a return. The answer is known if SP moves by constants. */
static u16 find_return_slot(const struct code *code, u64 address)
{
	struct cached_insn insn;
	s64 risen = 0;

	for (int i = 0; i < MAX_FOLLOWED_INSNS && decode(code, address, &insn); i++) {
		if (insn.kind == INSN_RETURN || insn.kind == INSN_SET_FRAME) {
			/* A frame record is the caller's frame pointer, then the return address. */
			if (insn.kind == INSN_SET_FRAME)
				risen += code->arch->word_size;
			return risen >= 0 && risen < NO_RETURN_SLOT ? risen : NO_RETURN_SLOT;
		}
		if (insn.loses_sp || !follow(&insn, &address))
			break;
		risen += insn.sp_change;
	}
	return NO_RETURN_SLOT;
}

u16 prologue_return_slot(struct pc_cache *cache, struct pc_info *info, bool interrupted)
{
	u16 *slot = &info->return_slots[interrupted];
	struct code code;

	if (!*slot)
		*slot = 1 + (!info->rule && code_of(cache, info, &code) ?
				     find_return_slot(&code, info->address + !interrupted) :
				     NO_RETURN_SLOT);
	return *slot - 1;
}

static enum pc_callee read_callee(const struct code *code, const struct symbol *symbol)
{
	enum insn_kind last = INSN_OTHER;
	struct cached_insn insn;

	if (symbol->size > MAX_READ_FUNCTION)
		return CALLEE_MAY_LEAVE;
	for (u64 at = 0; at < symbol->size; at += insn.size) {
		if (!decode(code, symbol->start + at, &insn))
			return CALLEE_MAY_LEAVE;
		if ((insn.kind == INSN_JUMP || insn.kind == INSN_BRANCH) &&
		    insn.target - symbol->start >= symbol->size)
			return CALLEE_MAY_LEAVE;
		/* A retpoline jumps by a call within itself, and then a return. */
		if (insn.kind == INSN_CALL && insn.target - symbol->start - 1 < symbol->size - 1)
			return CALLEE_MAY_LEAVE;
		if (insn.kind != INSN_PAD)
			last = insn.kind;
	}
	/* Assembly may run on into the next function. */
	return last == INSN_RETURN || last == INSN_JUMP || last == INSN_CALL ? CALLEE_STAYS :
									       CALLEE_MAY_LEAVE;
}

static enum pc_callee callee_of(struct pc_cache *cache, const struct pc_info *info)
{
	struct pc_info entry = { .kind = PC_FILE,
				 .image = info->image,
				 .address = info->call_target };
	struct function *function;
	struct code code;

	function = code_of(cache, &entry, &code) ? pc_function(cache, &entry) : NULL;
	if (!function)
		return CALLEE_MAY_LEAVE;
	if (function->callee == CALLEE_UNASKED)
		function->callee = read_callee(&code, &function->symbol);
	return function->callee;
}

bool callee_makes_no_tail_call(struct pc_cache *cache, struct pc_info *info)
{
	if (info->kind != PC_FILE || pc_call(cache, info) != CALL_DIRECT)
		return false;
	if (info->callee == CALLEE_UNASKED)
		info->callee = callee_of(cache, info);
	return info->callee == CALLEE_STAYS;
}
