/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The cache of what is known about each address of code: its rule, and the results of its checks.
 *
 * Each worker has a cache of its own, so a hit takes no lock. An address in a file is keyed by image
 * and offset, so its entry serves every process that maps the file. A caller is looked up by the
 * last byte of its call, which lies in the right function even when the call never returns.
 */
#ifndef UNWIND_PC_INFO_H
#define UNWIND_PC_INFO_H

#include "arch/arch.h"
#include "base/arena.h"
#include "base/hash.h"
#include "base/table.h"
#include "process/address_space.h"
#include "unwind/step_cache.h"

enum pc_kind {
	PC_UNMAPPED, /* not in executable memory */
	PC_FILE,
	PC_MISSING_FILE, /* in a file that is not at hand */
	PC_JIT,
	PC_KERNEL,
};

/* The instruction that ends at this address, if the next byte is taken for a return address. */
enum pc_call {
	CALL_UNASKED,
	CALL_NONE,
	CALL_DIRECT,
	CALL_INDIRECT,
	CALL_PLANTED, /* no call, but the kernel or a runtime is known to plant this address */
	CALL_NO_TEXT, /* the bytes are not at hand */
};

/* Does the frame pointer belong to this function? */
enum frame_state {
	FRAME_UNASKED,
	FRAME_OWN,
	FRAME_NOT_OWN,
	FRAME_UNSURE,
};

/**
 * struct function - what the addresses of one function in a file have in common
 * @symbol: its name and bounds
 * @symbolized: as in struct pc_info
 * @prologue_end: before this address the function has no frame yet
 * @frame: enum frame_state from there on, according to the prologue
 */
struct function {
	struct symbol symbol;
	const void *symbolized;
	u64 prologue_end;
	u8 frame;
};

/**
 * struct pc_info - one address of code
 * @rule: its unwind rule, or NULL
 * @code_rule: the rule from its instructions, if its cached step is of that kind
 * @symbolized: set by the symbolizer to the frames that name the address
 * @single_frame: set by the symbolizer if those are just one frame
 * @kind: enum pc_kind
 * @call: enum pc_call; ask pc_call()
 * @entry: in a function that has no caller
 * @sigreturn: in the trampoline that a signal handler returns to, and @rule does not say so
 * @switches_stack: only the frame pointer leads on, and to another stack
 * @injected: in a function whose call a signal handler has faked
 * @replaces_frame: in JIT code that runs on top of the frame of an older version of its function
 * @frame_states: enum frame_state as a caller, and when interrupted; ask prologue_frame_state()
 * @function: for PC_FILE; ask pc_function()
 * @address: the image's own address in PC_FILE, the file offset in PC_MISSING_FILE, else the real one
 * @offset: the file offset in PC_FILE, else @address
 * @call_target: for CALL_DIRECT, as @address
 * @called_code: what call_link() has found at @call_target, or NULL until it is needed
 * @image: for PC_FILE and PC_MISSING_FILE
 * @mapping: for PC_JIT; for PC_KERNEL the symbol, else the module, else NULL
 * @jit: for PC_JIT
 * @jit_round: the cache's, when @jit was looked up
 */
struct pc_info {
	const struct rule *rule;
	const struct rule *code_rule;
	const void *symbolized;
	const void *single_frame;
	u8 kind;
	u8 call;
	bool entry;
	bool sigreturn;
	bool switches_stack;
	bool injected;
	bool replaces_frame;
	u8 frame_states[2];
	struct function *function;
	u64 address;
	u64 offset;
	u64 call_target;
	const struct call_target *called_code;
	struct image *image;
	const struct mapping *mapping;
	struct jit_match jit;
	u64 jit_round;
};

struct pc_cache_slot {
	const void *owner;
	u64 offset;
	struct pc_info *info;
};

/* Zero it, then set @arch and @jit. After a failed allocation @failed stays set. */
struct pc_cache {
	const struct arch *arch;
	struct jit_names *jit;
	u64 jit_round; /* raise it whenever JIT names are added */
	bool failed;
	size_t count;
	size_t mask;
	struct pc_cache_slot *slots;
	struct cached_step *step_cache; /* by a hash of the address; optional */
	struct decode_cache *decode_cache; /* NULL until a code_view needs it */
	struct table functions;
	struct table unwind_table_entries; /* each with its function */
	struct table code_rules; /* of JIT code; an image holds its own */
	struct table named_calls;
	struct arena arena;
	struct pc_info unmapped;
	struct function no_function;
};

/* Frees every pc_info. Needed whenever a mapping, an image or a JIT name is freed. */
void pc_cache_clear(struct pc_cache *cache);

struct pc_info *pc_cache_miss(struct pc_cache *cache, struct layout *layout,
			      const struct mapping *mapping, u64 address, u64 time);

static inline struct pc_cache_slot *pc_cache_probe(const struct pc_cache *cache, const void *owner,
						   u64 offset)
{
	for (size_t i = hash_pair((uintptr_t)owner, offset);; i++) {
		struct pc_cache_slot *slot = &cache->slots[i & cache->mask];

		if (!slot->info || (slot->owner == owner && slot->offset == offset))
			return slot;
	}
}

/* The pc_info of a user address. Never NULL: all unmapped addresses share one pc_info. */
static inline struct pc_info *pc_info_at(struct pc_cache *cache, struct layout *layout, u64 address,
					 u64 time)
{
	const struct mapping *mapping = layout_find(layout, address);

	if (likely(mapping && mapping->kind == MAP_KIND_CODE && cache->count)) {
		u64 offset = address - mapping->start + mapping->offset;
		struct pc_info *info = pc_cache_probe(cache, mapping->image, offset)->info;

		if (likely(info))
			return info;
	}
	return pc_cache_miss(cache, layout, mapping, address, time);
}

/* Is this still the JIT code that is at its address? */
static inline bool pc_info_holds_at(const struct pc_cache *cache, const struct pc_info *info,
				    u64 time)
{
	return info->jit_round == cache->jit_round && time >= info->jit.from &&
	       time < info->jit.until;
}

/* The pc_info of a kernel address in @mapping, which may be NULL. */
struct pc_info *pc_info_in_kernel(struct pc_cache *cache, const struct mapping *mapping,
				  u64 address);

/* The code around an address, or NULL; *@start is its address, in the terms of @info->address. */
const u8 *pc_text(const struct pc_info *info, u64 *start, size_t *size);

/* The cache's machine, with the decoder for the code at @info. */
const struct arch *pc_instruction_set(struct pc_cache *cache, const struct pc_info *info);

/* The trampoline that @info is in, or NULL. */
const struct sigreturn *pc_sigreturn(const struct arch *arch, const struct pc_info *info);

/* Is this user code whose instructions, if they are at hand, are those of the cache's machine? */
bool pc_is_native(const struct pc_cache *cache, const struct pc_info *info);

/* The function that holds a user address. False if none is known. */
bool pc_symbol(struct pc_cache *cache, const struct pc_info *info, struct symbol *symbol);

/* The same for an address in a file, cached in @info. NULL if none is known. */
struct function *pc_function(struct pc_cache *cache, struct pc_info *info);

void pc_check_call(struct pc_cache *cache, struct pc_info *info);

static inline enum pc_call pc_call(struct pc_cache *cache, struct pc_info *info)
{
	if (unlikely(info->call == CALL_UNASKED))
		pc_check_call(cache, info);
	return info->call;
}

/* Does the rule say that the function has no caller? */
static inline bool pc_has_root_rule(const struct pc_info *info)
{
	return info->rule && info->rule->return_address.base == RULE_BASE_UNDEFINED;
}

#endif
