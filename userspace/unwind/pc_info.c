// SPDX-License-Identifier: GPL-2.0-only
#include "base/resident.h"
#include "unwind/pc_info.h"

#define FIRST_SLOTS 1024

/* The longest way from the start of a signal trampoline to the end of its system call. */
#define MAX_SIGRETURN_SIZE 9

struct known_function {
	const struct image *image;
	const char *name;
	u64 start;
	u64 size;
	struct function *function;
};

void site_cache_clear(struct site_cache *cache)
{
	table_free(&cache->functions);
	free(cache->flows);
	free(cache->hops);
	free(cache->slots);
	arena_free(&cache->arena);
	*cache = (struct site_cache){ .arch = cache->arch, .jit = cache->jit };
}

/* Passes on the result of an image's look-up, and remembers a failure. */
static bool found(struct site_cache *cache, int result)
{
	if (result < 0)
		cache->failed = true;
	return result > 0;
}

static bool grow(struct site_cache *cache)
{
	size_t old_size = cache->slots ? cache->mask + 1 : 0;
	size_t size = old_size ? old_size * 2 : FIRST_SLOTS;
	struct site_slot *slots = calloc_resident(size, sizeof(*slots));
	struct site_slot *old = cache->slots;

	if (!slots)
		return false;
	cache->slots = slots;
	cache->mask = size - 1;
	for (size_t i = 0; i < old_size; i++) {
		if (old[i].site)
			*site_probe(cache, old[i].owner, old[i].offset) = old[i];
	}
	free(old);
	return true;
}

/* Sets up what an empty cache lacks. */
static bool prepare(struct site_cache *cache)
{
	cache->functions = TABLE(struct known_function, size);
	cache->hops = cache->hops ?: calloc_resident(NR_HOPS, sizeof(*cache->hops));
	return cache->hops;
}

static struct site *find(const struct site_cache *cache, const void *owner, u64 offset)
{
	return cache->count ? site_probe(cache, owner, offset)->site : NULL;
}

/* A new site in the place of any that has this key, or NULL. */
static struct site *add(struct site_cache *cache, const void *owner, u64 offset,
			enum site_kind kind)
{
	struct site *site = arena_alloc(&cache->arena, sizeof(*site));

	if (!site || (!cache->count && !prepare(cache)) ||
	    (cache->count * 2 >= cache->mask && !grow(cache))) {
		cache->failed = true;
		return NULL;
	}
	*site = (struct site){ .kind = kind, .address = offset, .offset = offset };
	*site_probe(cache, owner, offset) = (struct site_slot){ owner, offset, site };
	cache->count++;
	return site;
}

const u8 *site_text(const struct site *site, u64 *start, size_t *size)
{
	const u8 *text = NULL;

	if (site->kind == SITE_FILE)
		text = image_text(site->image, site->address, start, size);
	else if (site->kind == SITE_JIT && site->jit.code)
		text = jit_code_text(site->jit.code, start, size);
	return text && site->address - *start < *size ? text : NULL;
}

bool site_symbol(struct site_cache *cache, const struct site *site, struct symbol *symbol)
{
	if (site->function) {
		*symbol = site->function->symbol;
		return site->function != &cache->no_function;
	}
	if (site->kind == SITE_FILE)
		return found(cache, image_symbol(site->image, site->address, symbol));
	if (site->kind != SITE_JIT || !site->jit.code)
		return false;
	jit_code_symbol(site->jit.code, symbol);
	return true;
}

static struct function *find_function(struct site_cache *cache, const struct site *site)
{
	struct known_function *known;
	struct symbol symbol;

	if (!site_symbol(cache, site, &symbol))
		return NULL;
	known = table_add(&cache->functions,
			  &(struct known_function){ site->image, symbol.name, symbol.start,
						    symbol.size, NULL });
	if (known && !known->function) {
		known->function = arena_alloc(&cache->arena, sizeof(*known->function));
		if (known->function)
			*known->function = (struct function){ .symbol = symbol };
	}
	cache->failed |= !known || !known->function;
	return known ? known->function : NULL;
}

struct function *site_function(struct site_cache *cache, struct site *site)
{
	if (!site->function && site->kind == SITE_FILE)
		site->function = find_function(cache, site) ?: &cache->no_function;
	return site->function == &cache->no_function ? NULL : site->function;
}

static bool in_sigreturn(const struct arch *arch, const struct site *site)
{
	u64 start;
	size_t size;
	const u8 *text = site_text(site, &start, &size);
	size_t at = text ? site->address - start : 0;

	for (size_t back = 0; text && back <= min(at, (size_t)MAX_SIGRETURN_SIZE); back++) {
		if (arch->is_sigreturn(text + at - back, size - at + back))
			return true;
	}
	return false;
}

static void describe_file_site(struct site_cache *cache, struct site *site)
{
	struct image *image = site->image;
	const u8 *text;
	size_t size;
	u64 start;

	if (!found(cache, image_address(image, site->offset, &site->address))) {
		site->kind = SITE_OPAQUE;
		site->address = site->offset;
		return;
	}
	if (!cache->arch || image_machine(image) != cache->arch->machine)
		return;
	/* The checks below read the code, which is seldom in a cache of the CPU yet. */
	text = site_text(site, &start, &size);
	if (text)
		__builtin_prefetch(text + (site->address - start));
	if (!found(cache, image_rule(image, site->address, &site->rule)))
		site->rule = NULL;
	site->entry = found(cache, image_is_entry(image, site->address));
	site->switches_stack = found(cache, image_switches_stack(image, site->address));
	site->injected = found(cache, image_is_injected(image, site->address));
	/* On x86-64 a C library describes its trampoline in full; Go and arm64's vDSO do not. */
	if (!site->rule || site->rule->origin != RULE_EH_FRAME || cache->arch->lr != NO_REG)
		site->sigreturn = in_sigreturn(cache->arch, site);
}

static struct site *jit_site(struct site_cache *cache, struct layout *layout,
			     const struct mapping *mapping, u64 address, u64 time)
{
	struct site *site = find(cache, mapping, address);
	struct jit_match match;

	if (site && site_holds_at(cache, site, time))
		return site;
	jit_names_find(cache->jit, &layout->owner, address, time, &match);
	if (!match.code && mapping->parent.until) {
		struct jit_match inherited;

		jit_names_find(cache->jit, &mapping->parent, address, mapping->parent.until,
			       &inherited);
		match.code = inherited.code;
	}
	if (site && site->jit.code == match.code) {
		site->jit = match;
		site->jit_round = cache->jit_round;
		return site;
	}
	site = add(cache, mapping, address, SITE_JIT);
	if (!site)
		return NULL;
	site->mapping = mapping;
	site->jit = match;
	site->jit_round = cache->jit_round;
	if (site->jit.code && cache->arch &&
	    !found(cache, jit_code_rule_on(site->jit.code, cache->arch, address, &site->rule)))
		site->rule = NULL;
	return site;
}

struct site *site_miss(struct site_cache *cache, struct layout *layout,
		       const struct mapping *mapping, u64 address, u64 time)
{
	struct site *site = NULL;

	if (mapping && mapping->kind == MAP_KIND_JIT) {
		site = jit_site(cache, layout, mapping, address, time);
	} else if (mapping && mapping->kind == MAP_KIND_CODE) {
		site = add(cache, mapping->image, address - mapping->start + mapping->offset,
			   SITE_FILE);
		if (site) {
			site->image = mapping->image;
			describe_file_site(cache, site);
		}
	}
	return site ?: &cache->nowhere;
}

struct site *site_in_kernel(struct site_cache *cache, const struct mapping *mapping, u64 address)
{
	struct site *site =
		find(cache, mapping, address) ?: add(cache, mapping, address, SITE_KERNEL);

	if (!site)
		return &cache->nowhere;
	site->mapping = mapping;
	return site;
}

static enum site_call call_at(struct site_cache *cache, struct site *site)
{
	const struct arch *arch = cache->arch;
	struct insn call;
	u64 start;
	size_t size, end, before;
	const u8 *text = site_text(site, &start, &size);

	if (site->kind == SITE_UNMAPPED)
		return CALL_NONE;
	if (!text || !arch)
		return CALL_NO_TEXT;
	end = site->address + 1 - start;
	if (arch->is_sigreturn(text + end, size - end))
		return CALL_PLANTED;
	before = min(end, (size_t)MAX_INSN_SIZE);
	if (arch->call_before(text + end - before, before, site->address + 1, &call)) {
		site->call_target = call.target;
		return call.target ? CALL_DIRECT : CALL_INDIRECT;
	}
	/* A JIT patches its code after it has written the dump. */
	if (site->kind == SITE_JIT)
		return CALL_NO_TEXT;
	return found(cache, image_is_planted_return(site->image, site->address + 1)) ?
		       CALL_PLANTED :
		       CALL_NONE;
}

void site_check_call(struct site_cache *cache, struct site *site)
{
	site->call = call_at(cache, site);
}
