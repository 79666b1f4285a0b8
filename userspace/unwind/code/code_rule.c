// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "image/analysis_cache.h"
#include "unwind/code/code_rule.h"
#include "unwind/code/emulate_entry.h"

/* How far back, and how many times, the entry of a function without a symbol is looked for. */
#define MAX_ENTRY_DISTANCE 2048
#define MAX_ENTRY_GUESSES 16

struct cached_rule {
	const struct pc_info *info;
	u64 interrupted;
	u64 source; /* an enum code_direction, or the address of an entry */
	bool derived;
	const struct code_rule *rule;
};

struct derivation {
	struct pc_cache *cache;
	struct analysis_cache *analyses; /* NULL for JIT code */
	const struct arch *arch;
	struct code_view code;
	u64 address; /* of the next instruction to run */
	bool interrupted;
};

static const struct rule_value undefined = { .base = RULE_BASE_UNDEFINED };

struct table code_rule_table(void)
{
	return TABLE(struct cached_rule, source);
}

static void *allocate(struct derivation *from, size_t size)
{
	void *memory = from->analyses ? analysis_cache_alloc(from->analyses, size) :
					arena_alloc(&from->cache->arena, size);

	from->cache->failed |= !memory;
	return memory;
}

/* Most addresses have one of a few thousand rules, so an image holds one copy of each. */
static const struct code_rule *copy_rule(struct derivation *from, const struct code_rule *rule)
{
	size_t size = sizeof(*rule) + rule->rule.nr_saved * sizeof(struct rule_value);
	const struct analysis_key key = { hash_bytes(rule, size), size, ANALYSIS_RULE_BY_HASH };
	const void *known;
	void *copy;

	if (from->analyses && analysis_cache_find(from->analyses, &key, &known) &&
	    !memcmp(known, rule, size))
		return known;
	copy = allocate(from, size);
	if (!copy)
		return NULL;
	memcpy(copy, rule, size);
	if (from->analyses && !analysis_cache_add(from->analyses, &key, copy))
		from->cache->failed = true;
	return copy;
}

/* @caller gives the CFA as SP, the return address as the program counter, and the saved registers. */
static const struct code_rule *make_rule(struct derivation *from, const struct rule_value *caller,
					 enum code_confidence confidence)
{
	const struct arch *arch = from->arch;
	union {
		struct code_rule head;
		u8 room[sizeof(struct code_rule) + MAX_REGS * sizeof(struct rule_value)];
	} buffer;
	struct code_rule *made = &buffer.head;

	if (caller[arch->sp].base == RULE_BASE_UNDEFINED ||
	    caller[arch->pc].base == RULE_BASE_UNDEFINED)
		return NULL;
	/* Padding is compared too. */
	memset(made, 0, sizeof(*made));
	made->confidence = confidence;
	made->rule.origin = RULE_CONVENTION;
	made->rule.cfa = caller[arch->sp];
	made->rule.return_address = caller[arch->pc];
	for (u64 left = arch->callee_saved; left; left &= left - 1) {
		struct rule_value saved = caller[__builtin_ctzll(left)];

		saved.reg = __builtin_ctzll(left);
		if (saved.base != saved.reg || saved.load || saved.offset)
			made->rule.saved[made->rule.nr_saved++] = saved;
	}
	return copy_rule(from, made);
}

static const struct code_rule *rule_of_return(struct derivation *from,
					      const struct return_state *state,
					      enum code_confidence confidence)
{
	struct rule_value caller[MAX_REGS];

	if (!state->returns)
		return NULL;
	for (u8 reg = 0; reg < from->arch->nr_regs; reg++) {
		struct symbolic_value value = state->regs[reg];

		caller[reg] = (struct rule_value){
			.base = value.base == NO_REG ? RULE_BASE_UNDEFINED : value.base,
			.load = value.load,
			.offset = value.offset,
		};
	}
	return make_rule(from, caller, confidence);
}

static const struct code_rule *derive_to_return(struct derivation *from)
{
	struct return_state state;

	emulate_return(&from->code, from->address, true, &state);
	if (from->interrupted && !state.assumed)
		return rule_of_return(from, &state, CODE_CERTAIN);
	return rule_of_return(from, &state,
			      from->code.function_end ? CODE_BOUNDED : CODE_UNBOUNDED);
}

static const struct code_rule *derive_to_exit(struct derivation *from)
{
	struct return_state state;

	emulate_exit(&from->code, from->address, !from->interrupted, &state);
	return rule_of_return(from, &state, CODE_UNBOUNDED);
}

/* Expresses @value by a register that holds it now, give or take a constant. */
static struct rule_value by_register(const struct derivation *from, const struct emulation *state,
				     struct symbolic_value value)
{
	const struct arch *arch = from->arch;
	u64 usable = from->interrupted ? BIT(arch->pc) - 1 : arch->callee_saved;
	const u64 groups[] = { BIT(arch->sp), BIT(arch->fp), usable };

	for (size_t i = 0; i < ARRAY_SIZE(groups) && !value.load && value_is_exact(value); i++) {
		for (u64 left = groups[i]; left; left &= left - 1) {
			u8 reg = __builtin_ctzll(left);

			if (value_is_based_on(state->regs[reg], value.base))
				return (struct rule_value){ .base = reg,
							    .offset = value.offset -
								      state->regs[reg].offset };
		}
	}
	return undefined;
}

/* Code that realigns its stack keeps the old SP in the new frame. */
static struct rule_value cfa_by_slot(struct derivation *from, const struct emulation *state)
{
	for (unsigned int i = 0; i < state->nr_slots; i++) {
		const struct emulated_slot *slot = &state->slots[i];
		struct rule_value address = by_register(from, state, slot->address);
		struct rule_op *ops;

		if (!value_is_based_on(slot->value, from->arch->sp) ||
		    address.base == RULE_BASE_UNDEFINED)
			continue;
		ops = allocate(from, 2 * sizeof(*ops));
		if (!ops)
			break;
		ops[0] = (struct rule_op){ DW_OP_bregx, address.base, address.offset };
		ops[1] = (struct rule_op){ .code = DW_OP_deref };
		return (struct rule_value){ .base = RULE_BASE_EXPRESSION,
					    .nr_ops = 2,
					    .ops = ops,
					    .offset = from->arch->call_push_size -
						      slot->value.offset };
	}
	return undefined;
}

/* Where the value is that @reg had on entry. A slot is preferred, since a loop may change a register. */
static struct rule_value find_saved(const struct derivation *from, const struct emulation *state,
				    u8 reg)
{
	for (unsigned int i = 0; i < state->nr_slots; i++) {
		const struct emulated_slot *slot = &state->slots[i];
		struct rule_value place = by_register(from, state, slot->address);

		if (!value_equals(slot->value, value_of(reg, 0)))
			continue;
		if (value_is_based_on(slot->address, from->arch->sp))
			place = (struct rule_value){ .base = RULE_BASE_CFA,
						     .offset = slot->address.offset -
							       from->arch->call_push_size };
		place.load = true;
		if (place.base != RULE_BASE_UNDEFINED)
			return place;
	}
	return by_register(from, state, value_of(reg, 0));
}

static const struct code_rule *rule_of_state(struct derivation *from, const struct emulation *state,
					     enum code_confidence confidence)
{
	const struct arch *arch = from->arch;
	struct rule_value caller[MAX_REGS];

	for (u8 reg = 0; reg < arch->pc; reg++)
		caller[reg] = find_saved(from, state, reg);
	caller[arch->sp] = by_register(from, state, value_of(arch->sp, arch->call_push_size));
	if (caller[arch->sp].base == RULE_BASE_UNDEFINED)
		caller[arch->sp] = cfa_by_slot(from, state);
	if (arch->call_push_size)
		caller[arch->pc] = (struct rule_value){ .base = RULE_BASE_CFA,
							.load = true,
							.offset = -arch->call_push_size };
	else
		caller[arch->pc] = caller[arch->lr];
	return make_rule(from, caller, confidence);
}

static const struct code_rule *derive_from(struct derivation *from, u64 entry,
					   enum code_confidence confidence)
{
	struct emulation state;

	if (!emulate_entry(&from->code, entry, from->address, &state))
		return NULL;
	return rule_of_state(from, &state, confidence);
}

/* Lists, in a ring, the addresses that no instruction runs on into. Returns how many there were. */
static unsigned int list_block_starts(const struct derivation *from, u64 *starts)
{
	u64 address =
		from->address - min(from->address - from->code.start, (u64)MAX_ENTRY_DISTANCE);
	bool unreached = true, after_call = false, padded = false;
	unsigned int count = 0;
	u64 frame_start = address;
	struct insn insn;
	while (address < from->address) {
		if (!code_view_decode(&from->code, address, &insn)) {
			address++;
			continue;
		}
		/* A call that never returns may end a function, and the next starts after padding. */
		if (insn.kind != INSN_PAD &&
		    (unreached || (after_call && padded && insn.sp_change < 0)))
			starts[count++ % MAX_ENTRY_GUESSES] = address;
		/* On ARM a literal pool comes before a function, and may look like any code. */
		else if (pushes_link_register(from->arch, &insn))
			starts[count++ % MAX_ENTRY_GUESSES] = frame_start;
		if (insn.kind != INSN_PAD || insn.traps) {
			unreached =
				insn.kind == INSN_RETURN || insn.kind == INSN_JUMP || insn.traps;
			after_call = insn.kind == INSN_CALL;
		}
		padded = insn.kind == INSN_PAD;
		address += insn.size;
		frame_start = insn.sp_change < 0 ? frame_start : address;
	}
	return count;
}

/*
 * Finds the entry of a caller that has no symbol. From a block in the middle of the function, the
 * path saves no return address, or leaves the stack misaligned at the call.
 */
static const struct code_rule *derive_from_guess(struct derivation *from)
{
	const struct arch *arch = from->arch;
	u64 starts[MAX_ENTRY_GUESSES];
	unsigned int count = list_block_starts(from, starts);

	for (unsigned int i = 1; i <= min(count, (unsigned int)MAX_ENTRY_GUESSES); i++) {
		const struct code_rule *found =
			derive_from(from, starts[(count - i) % MAX_ENTRY_GUESSES], CODE_UNBOUNDED);

		if (found && found->rule.cfa.base == arch->sp && found->rule.cfa.offset > 0 &&
		    found->rule.cfa.offset % arch->stack_alignment == 0)
			return found;
	}
	return NULL;
}

static const struct code_rule *derive_from_entry(struct derivation *from,
						 const struct pc_info *info)
{
	struct symbol symbol;

	if (!pc_symbol(from->cache, info, &symbol))
		return from->interrupted || !from->code.text ? NULL : derive_from_guess(from);
	/* The cold part of a function is entered with the frame of the hot part. */
	if (symbol.name && strstr(symbol.name, ".cold"))
		return NULL;
	return derive_from(from, symbol.start, symbol.name ? CODE_BOUNDED : CODE_UNBOUNDED);
}

static const struct code_rule *derive(struct pc_cache *cache, const struct pc_info *info,
				      bool interrupted, u64 source)
{
	struct derivation from = { .cache = cache,
				   .analyses = info->kind == PC_FILE ? image_analyses(info->image) :
								       NULL,
				   .arch = cache->arch,
				   .code = code_view_of(cache, info, NULL, 0),
				   .address = info->address + !interrupted,
				   .interrupted = interrupted };

	switch (source) {
	case CODE_TO_RETURN:
		return derive_to_return(&from);
	case CODE_FROM_ENTRY:
		return derive_from_entry(&from, info);
	case CODE_TO_EXIT:
		return info->kind == PC_FILE ? derive_to_exit(&from) : NULL;
	default:
		return derive_from(&from, source, CODE_BOUNDED);
	}
}

static const struct code_rule *look_up_in_file(struct pc_cache *cache, const struct pc_info *info,
					       bool interrupted, u64 source)
{
	const struct analysis_key key = { info->address, source,
					  interrupted ? ANALYSIS_INTERRUPTED_RULE :
							ANALYSIS_CALLER_RULE };
	struct analysis_cache *analyses = image_analyses(info->image);
	const void *rule;

	if (analysis_cache_find(analyses, &key, &rule))
		return rule;
	rule = derive(cache, info, interrupted, source);
	/* After a failed allocation the rule may be wrong, so no other worker must see it. */
	if (!cache->failed && !analysis_cache_add(analyses, &key, rule))
		cache->failed = true;
	return rule;
}

static const struct code_rule *look_up(struct pc_cache *cache, const struct pc_info *info,
				       bool interrupted, u64 source)
{
	struct cached_rule *cached;

	if (!pc_is_native(cache, info))
		return NULL;
	if (info->kind == PC_FILE)
		return look_up_in_file(cache, info, interrupted, source);
	cached = table_add(&cache->code_rules, &(struct cached_rule){ .info = info,
								      .interrupted = interrupted,
								      .source = source });
	cache->failed |= !cached;
	if (cached && !cached->derived) {
		cached->rule = derive(cache, info, interrupted, source);
		cached->derived = true;
	}
	return cached ? cached->rule : NULL;
}

const struct code_rule *code_rule_at(struct pc_cache *cache, const struct pc_info *info,
				     bool interrupted, enum code_direction direction)
{
	return look_up(cache, info, interrupted, direction);
}

const struct code_rule *code_rule_from(struct pc_cache *cache, const struct pc_info *info,
				       bool interrupted, u64 entry)
{
	return entry < NR_CODE_DIRECTIONS ? NULL : look_up(cache, info, interrupted, entry);
}
