// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "image/analysis_cache.h"
#include "unwind/code/call_link.h"
#include "unwind/code/code_view.h"

#define MAX_INSNS 4096
#define MAX_BLOCKS 256
#define MAX_CALLS 128
#define FILTER_PAGE_SIZE 1024

/* A retpoline calls an address just after the call, and there replaces the return address. */
#define MAX_RETPOLINE_SIZE 16

struct block {
	u64 start;
	u64 end;
};

/* The code that runs after a call and before its return, without that of callees. */
struct call_target {
	bool may_leave; /* there is more, behind an indirect jump or a limit */
	u16 nr_blocks;
	u16 nr_calls;
	u64 pages; /* the page_bit() of every address in the blocks */
	struct block *blocks;
	u64 *calls; /* the targets of its direct calls */
};

struct explored_insn {
	u32 offset; /* in its block */
	u16 calls_before; /* how many had been found */
};

struct explored_block {
	struct block block;
	const struct explored_insn *first;
	const struct explored_insn *last; /* NULL if the block was not followed to its end */
	u16 calls_after;
};

struct call_target_search {
	struct code_view code;
	struct call_target found;
	int budget; /* of instructions; the last of a block is free */
	unsigned int nr_explored;
	unsigned int nr_insns;
	struct explored_block explored[MAX_BLOCKS];
	struct explored_insn insns[MAX_INSNS + MAX_BLOCKS];
};

struct named_call {
	const struct pc_info *caller;
	const struct function *callee;
	bool asked;
	bool exists;
};

struct table named_call_table(void)
{
	return TABLE(struct named_call, callee);
}

/* A filter of 64 bits tells of most addresses that no block holds them. */
static u64 page_bit(u64 address)
{
	return BIT(address / FILTER_PAGE_SIZE % 64);
}

static bool reaches(const struct call_target *target, u64 address)
{
	if (!(target->pages & page_bit(address)))
		return false;
	for (const struct block *block = target->blocks; block < target->blocks + target->nr_blocks;
	     block++) {
		if (address == block->start || (address > block->start && address < block->end))
			return true;
	}
	return false;
}

static void add_block(struct call_target *target, u64 start)
{
	if (!start || target->nr_blocks == MAX_BLOCKS) {
		target->may_leave = true;
	} else if (!reaches(target, start)) {
		target->blocks[target->nr_blocks++] = (struct block){ start, start };
		target->pages |= page_bit(start);
	}
}

static void add_call(struct call_target *target, u64 return_address, u64 callee)
{
	if (callee - return_address < MAX_RETPOLINE_SIZE)
		target->may_leave = true;
	else if (callee && target->nr_calls < MAX_CALLS)
		target->calls[target->nr_calls++] = callee;
}

/*
 * A block runs on past conditional jumps, to the first instruction that cannot be passed. Returns
 * false if a limit or an invalid instruction comes first.
 */
static bool explore_block(struct call_target_search *state, struct block *block)
{
	struct call_target *target = &state->found;
	struct insn insn;

	for (; state->budget && code_view_decode(&state->code, block->end, &insn);
	     state->budget--) {
		state->insns[state->nr_insns++] =
			(struct explored_insn){ block->end - block->start, target->nr_calls };
		block->end += insn.size;
		target->pages |= page_bit(block->end - 1);
		if (insn.kind == INSN_JUMP || insn.kind == INSN_BRANCH)
			add_block(target, insn.target);
		else if (insn.kind == INSN_CALL)
			add_call(target, block->end, insn.target);
		/* Assembly may run on into the next function, but a last call never returns. */
		if (insn.kind == INSN_JUMP || insn.kind == INSN_RETURN || insn.traps ||
		    (insn.kind == INSN_CALL && block->end == state->code.function_end))
			return true;
	}
	return false;
}

/*
 * Most jumps lead to an instruction of a block that was explored after they were found. If @start
 * is in @other, this has the effect of explore_block() on the limits, without decoding again.
 */
static bool skip_explored_part(struct call_target_search *state, const struct explored_block *other,
			       u64 start)
{
	const struct explored_insn *insn = other->first;
	struct call_target *target = &state->found;
	u64 offset = start - other->block.start;

	if (!other->last || offset >= other->block.end - other->block.start)
		return false;
	while (insn < other->last && insn->offset < offset)
		insn++;
	if (insn->offset != offset || other->last - insn >= state->budget ||
	    target->nr_blocks == MAX_BLOCKS)
		return false;
	state->budget -= other->last - insn;
	for (u16 i = insn->calls_before; i < other->calls_after && target->nr_calls < MAX_CALLS;
	     i++)
		target->calls[target->nr_calls++] = target->calls[i];
	return true;
}

static void explore_next(struct call_target_search *state, struct block *block)
{
	struct explored_block *explored = &state->explored[state->nr_explored];

	for (const struct explored_block *other = state->explored; other < explored; other++) {
		if (skip_explored_part(state, other, block->start))
			return;
	}
	*explored = (struct explored_block){ .first = &state->insns[state->nr_insns] };
	if (explore_block(state, block))
		explored->last = &state->insns[state->nr_insns - 1];
	else
		state->found.may_leave = true;
	explored->block = *block;
	explored->calls_after = state->found.nr_calls;
	state->nr_explored++;
}

/* Copies @found, with its blocks and calls after it. Returns NULL if memory ran out. */
static const struct call_target *copy_target(struct analysis_cache *analyses,
					     const struct call_target *found)
{
	size_t blocks_size = found->nr_blocks * sizeof(*found->blocks);
	size_t calls_size = found->nr_calls * sizeof(*found->calls);
	size_t head_size = ALIGN_UP(sizeof(*found), sizeof(u64));
	struct call_target *copy =
		analysis_cache_alloc(analyses, head_size + blocks_size + calls_size);

	if (!copy)
		return NULL;
	*copy = *found;
	copy->blocks = memcpy((u8 *)copy + head_size, found->blocks, blocks_size);
	copy->calls = memcpy((u8 *)copy->blocks + blocks_size, found->calls, calls_size);
	return copy;
}

static const struct call_target *explore(struct pc_cache *cache, struct image *image, u64 address)
{
	const struct pc_info entry = { .kind = PC_FILE, .image = image, .address = address };
	struct block blocks[MAX_BLOCKS];
	struct call_target_search state;
	u64 calls[MAX_CALLS];

	state.code = code_view_of(cache, &entry, NULL, 0);
	state.found = (struct call_target){ .blocks = blocks, .calls = calls };
	state.budget = MAX_INSNS;
	state.nr_explored = 0;
	state.nr_insns = 0;
	add_block(&state.found, address);
	for (unsigned int i = 0; i < state.found.nr_blocks; i++)
		explore_next(&state, &blocks[i]);

	/* The blocks that were skipped lie inside these. */
	state.found.nr_blocks = state.nr_explored;
	for (unsigned int i = 0; i < state.nr_explored; i++)
		blocks[i] = state.explored[i].block;
	return copy_target(image_analyses(image), &state.found);
}

/* Returns NULL if memory ran out. */
static const struct call_target *call_target_at(struct pc_cache *cache, struct image *image,
						u64 entry)
{
	const struct analysis_key key = { .address = entry, .kind = ANALYSIS_CALL_TARGET };
	struct analysis_cache *analyses = image_analyses(image);
	const void *target;

	if (analysis_cache_find(analyses, &key, &target))
		return target;
	target = explore(cache, image, entry);
	if (!target || cache->failed || !analysis_cache_add(analyses, &key, target))
		cache->failed = true;
	return target;
}

enum call_link call_link(struct pc_cache *cache, struct pc_info *caller, struct pc_info *callee)
{
	bool same_file = callee->kind == PC_FILE && callee->image == caller->image;
	const struct call_target *target = caller->called_code;
	const struct function *function;

	if (!target && (caller->kind != PC_FILE || pc_call(cache, caller) != CALL_DIRECT ||
			!pc_is_native(cache, caller)))
		return LINK_POSSIBLE;
	if (same_file && callee->rule && callee->rule->origin != RULE_EXIDX &&
	    callee->rule->function_start == caller->call_target)
		return LINK_PROVED;
	function = same_file ? pc_function(cache, callee) : NULL;
	if (function && function->symbol.start && function->symbol.start == caller->call_target)
		return LINK_PROVED;
	target = target ?: call_target_at(cache, caller->image, caller->call_target);
	if (!target)
		return LINK_POSSIBLE;
	caller->called_code = target;
	if (same_file && reaches(target, callee->address))
		return LINK_PROVED;
	/* No jump leads to a landing pad, or to the cases of a switch. */
	if (function && reaches(target, function->symbol.start))
		return LINK_PROVED;
	return target->may_leave ? LINK_POSSIBLE : LINK_REFUTED;
}

static bool is_stub_for(struct pc_cache *cache, struct image *image, u64 address, const char *name)
{
	const struct pc_info stub = { .kind = PC_FILE, .image = image, .address = address };
	struct symbol symbol;

	return name && pc_symbol(cache, &stub, &symbol) && symbol.name &&
	       starts_with(symbol.name, name) && !strcmp(symbol.name + strlen(name), "@plt");
}

static bool find_named_call(struct pc_cache *cache, struct pc_info *caller, struct pc_info *callee)
{
	const struct symbol *wanted = &pc_function(cache, callee)->symbol;
	const struct call_target *code =
		call_target_at(cache, caller->image, pc_function(cache, caller)->symbol.start);

	for (unsigned int i = 0; code && i < code->nr_calls; i++) {
		if ((caller->image == callee->image && code->calls[i] == wanted->start) ||
		    is_stub_for(cache, caller->image, code->calls[i], wanted->name))
			return true;
	}
	return false;
}

bool calls_by_name(struct pc_cache *cache, struct pc_info *caller, struct pc_info *callee)
{
	struct named_call *call;

	if (!pc_is_native(cache, caller) || !pc_function(cache, caller) ||
	    !pc_function(cache, callee))
		return false;
	call = table_add(&cache->named_calls,
			 &(struct named_call){ .caller = caller, .callee = callee->function });
	cache->failed |= !call;
	if (call && !call->asked) {
		call->exists = find_named_call(cache, caller, callee);
		call->asked = true;
	}
	return call && call->exists;
}
