/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A site is all that is known about one address of code: its rule, and the results of its checks.
 *
 * Each worker has a cache of its own, so a hit takes no lock. Sites in files are keyed by image and
 * offset, and so serve every process that maps the file. The site of a caller is that of the last
 * byte of its call, which lies in the right function even when the call never returns.
 */
#ifndef UNWIND_PC_INFO_H
#define UNWIND_PC_INFO_H

#include "arch/arch.h"
#include "base/arena.h"
#include "base/hash.h"
#include "base/table.h"
#include "process/address_space.h"
#include "unwind/step_cache.h"

enum site_kind {
	SITE_UNMAPPED, /* not in executable memory */
	SITE_FILE,
	SITE_OPAQUE, /* in a file that is not at hand */
	SITE_JIT,
	SITE_KERNEL,
};

/* What comes before the byte after the site, if that is taken for a return address. */
enum site_call {
	CALL_UNASKED,
	CALL_NONE,
	CALL_DIRECT,
	CALL_INDIRECT,
	CALL_PLANTED, /* no call, but the kernel or a runtime is known to plant this address */
	CALL_NO_TEXT, /* the bytes are not at hand */
};

/* Does the frame pointer belong to this function? */
enum site_frame {
	FRAME_UNASKED,
	FRAME_OWN,
	FRAME_NOT_OWN,
	FRAME_UNSURE,
};

/* Can the function that a direct call enters hand over to other code without a call? */
enum site_callee {
	CALLEE_UNASKED,
	CALLEE_STAYS,
	CALLEE_MAY_LEAVE,
};

/**
 * struct function - what the sites of one function in a file have in common
 * @symbol: its name and bounds
 * @memo: as in a site
 * @prologue_end: sites before this address have no frame yet
 * @frame: enum site_frame of the others, by the prologue
 * @callee: enum site_callee
 */
struct function {
	struct symbol symbol;
	const void *memo;
	u64 prologue_end;
	u8 frame;
	u8 callee;
};

/**
 * struct site - one address of code
 * @rule: its unwind rule, or NULL
 * @memo: NULL at first, then the consumer's: the frames that name the site
 * @plain_memo: likewise: the frame, if one says it all
 * @kind: enum site_kind
 * @call: enum site_call; ask site_call()
 * @entry: in a function that has no caller
 * @sigreturn: in the trampoline that a signal handler returns to, and @rule does not say so
 * @switches_stack: only the frame pointer leads on, and to another stack
 * @injected: in a function that a signal handler made it look as if its caller had called
 * @callee: enum site_callee; ask shape_callee_stays()
 * @frames: enum site_frame as a caller, and when interrupted; ask shape_frame()
 * @return_slots: likewise, plus one; ask shape_return_slot()
 * @function: for SITE_FILE; ask site_function()
 * @address: the image's own address in SITE_FILE, the file offset in SITE_OPAQUE, else the real one
 * @offset: the file offset in SITE_FILE, else @address
 * @call_target: for CALL_DIRECT, as @address
 * @image: for SITE_FILE and SITE_OPAQUE
 * @mapping: for SITE_JIT; for SITE_KERNEL the symbol, else the module, else NULL
 * @jit: for SITE_JIT
 * @jit_round: the cache's, when @jit was looked up
 */
struct site {
	const struct rule *rule;
	const void *memo;
	const void *plain_memo;
	u8 kind;
	u8 call;
	bool entry;
	bool sigreturn;
	bool switches_stack;
	bool injected;
	u8 callee;
	u8 frames[2];
	u16 return_slots[2];
	struct function *function;
	u64 address;
	u64 offset;
	u64 call_target;
	struct image *image;
	const struct mapping *mapping;
	struct jit_match jit;
	u64 jit_round;
};

struct site_slot {
	const void *owner;
	u64 offset;
	struct site *site;
};

/* Zero it, then set @arch and @jit. After a failed allocation @failed stays set. */
struct site_cache {
	const struct arch *arch;
	struct jit_names *jit;
	u64 jit_round; /* raise it whenever JIT names are added */
	bool failed;
	size_t count;
	size_t mask;
	struct site_slot *slots;
	struct hop *hops; /* NR_HOPS, by a hash of the address; a walk can do without */
	struct flow *flows; /* instructions that shape.c has decoded */
	struct table functions;
	struct arena arena;
	struct site nowhere;
	struct function no_function;
};

/* Frees every site. Needed whenever a mapping, an image or a JIT name is freed. */
void site_cache_clear(struct site_cache *cache);

struct site *site_miss(struct site_cache *cache, struct layout *layout,
		       const struct mapping *mapping, u64 address, u64 time);

static inline struct site_slot *site_probe(const struct site_cache *cache, const void *owner,
					   u64 offset)
{
	for (size_t i = hash_pair((uintptr_t)owner, offset);; i++) {
		struct site_slot *slot = &cache->slots[i & cache->mask];

		if (!slot->site || (slot->owner == owner && slot->offset == offset))
			return slot;
	}
}

/* The site of a user address. Never NULL: all unmapped addresses share one site. */
static inline struct site *site_at(struct site_cache *cache, struct layout *layout, u64 address,
				   u64 time)
{
	const struct mapping *mapping = layout_find(layout, address);

	if (likely(mapping && mapping->kind == MAP_KIND_CODE && cache->count)) {
		u64 offset = address - mapping->start + mapping->offset;
		struct site *site = site_probe(cache, mapping->image, offset)->site;

		if (likely(site))
			return site;
	}
	return site_miss(cache, layout, mapping, address, time);
}

/* Is this still the JIT code that is at its address? */
static inline bool site_holds_at(const struct site_cache *cache, const struct site *site, u64 time)
{
	return site->jit_round == cache->jit_round && time >= site->jit.from &&
	       time < site->jit.until;
}

/* The site of a kernel address in @mapping, which may be NULL. */
struct site *site_in_kernel(struct site_cache *cache, const struct mapping *mapping, u64 address);

/* The code around a site, or NULL; *@start is its address, in the terms of @site->address. */
const u8 *site_text(const struct site *site, u64 *start, size_t *size);

/* The function that holds a user site. False if none is known. */
bool site_symbol(struct site_cache *cache, const struct site *site, struct symbol *symbol);

/* The same for a site in a file, which remembers it. NULL if none is known. */
struct function *site_function(struct site_cache *cache, struct site *site);

void site_check_call(struct site_cache *cache, struct site *site);

static inline enum site_call site_call(struct site_cache *cache, struct site *site)
{
	if (unlikely(site->call == CALL_UNASKED))
		site_check_call(cache, site);
	return site->call;
}

/* Does the site's rule say that it has no caller? */
static inline bool site_has_root_rule(const struct site *site)
{
	return site->rule && site->rule->return_address.base == RULE_BASE_UNDEFINED;
}

#endif
