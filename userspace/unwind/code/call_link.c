// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "image/analysis_cache.h"
#include "unwind/code/call_link.h"
#include "unwind/code/code_view.h"

#define MAX_INSNS 4096
#define MAX_BLOCKS 256
#define MAX_CALLS 128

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
	struct block *blocks;
	u64 *calls; /* the targets of its direct calls */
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

static bool reaches(const struct call_target *target, u64 address)
{
	for (const struct block *block = target->blocks; block < target->blocks + target->nr_blocks;
	     block++) {
		if (address == block->start || (address > block->start && address < block->end))
			return true;
	}
	return false;
}

static void add_block(struct call_target *target, u64 start)
{
	if (!start || target->nr_blocks == MAX_BLOCKS)
		target->may_leave = true;
	else if (!reaches(target, start))
		target->blocks[target->nr_blocks++] = (struct block){ start, start };
}

static void add_call(struct call_target *target, u64 return_address, u64 callee)
{
	if (callee - return_address < MAX_RETPOLINE_SIZE)
		target->may_leave = true;
	else if (callee && target->nr_calls < MAX_CALLS)
		target->calls[target->nr_calls++] = callee;
}

/* A block runs on past conditional jumps, to the first instruction that cannot be passed. */
static void explore_block(const struct code_view *code, struct call_target *target,
			  struct block *block, unsigned int *budget)
{
	struct insn insn;

	for (; *budget && code_view_decode(code, block->end, &insn); --*budget) {
		block->end += insn.size;
		if (insn.kind == INSN_JUMP || insn.kind == INSN_BRANCH)
			add_block(target, insn.target);
		else if (insn.kind == INSN_CALL)
			add_call(target, block->end, insn.target);
		/* Assembly may run on into the next function, but a last call never returns. */
		if (insn.kind == INSN_JUMP || insn.kind == INSN_RETURN || insn.traps ||
		    (insn.kind == INSN_CALL && block->end == code->function_end))
			return;
	}
	target->may_leave = true;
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
	struct code_view code = code_view_of(cache, &entry, NULL, 0);
	unsigned int budget = MAX_INSNS;
	struct block blocks[MAX_BLOCKS];
	u64 calls[MAX_CALLS];
	struct call_target found = { .blocks = blocks, .calls = calls };

	add_block(&found, address);
	for (unsigned int i = 0; i < found.nr_blocks; i++)
		explore_block(&code, &found, &blocks[i], &budget);
	return copy_target(image_analyses(image), &found);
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

enum call_link call_link(struct pc_cache *cache, struct pc_info *caller,
			 const struct pc_info *callee)
{
	bool same_file = callee->kind == PC_FILE && callee->image == caller->image;
	const struct call_target *target;
	struct symbol symbol;
	bool has_symbol;

	if (caller->kind != PC_FILE || pc_call(cache, caller) != CALL_DIRECT ||
	    !pc_is_native(cache, caller))
		return LINK_POSSIBLE;
	if (same_file && callee->rule && callee->rule->origin != RULE_EXIDX &&
	    callee->rule->function_start == caller->call_target)
		return LINK_PROVED;
	has_symbol = same_file && pc_symbol(cache, callee, &symbol);
	if (has_symbol && symbol.start && symbol.start == caller->call_target)
		return LINK_PROVED;
	target = call_target_at(cache, caller->image, caller->call_target);
	if (!target)
		return LINK_POSSIBLE;
	if (same_file && reaches(target, callee->address))
		return LINK_PROVED;
	/* No jump leads to a landing pad, or to the cases of a switch. */
	if (has_symbol && reaches(target, symbol.start))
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
