// SPDX-License-Identifier: GPL-2.0-only
#include "base/resident.h"
#include "image/jit/jit_producer.h"
#include "unwind/code/call_link.h"
#include "unwind/code/code_rule.h"

#define FIRST_SLOTS 1024

struct known_function {
	const struct image *image;
	const char *name;
	u64 start;
	u64 size;
	struct function *function;
};

struct unwind_table_entry {
	const struct image *image;
	u64 start;
	u64 end;
	struct function *function; /* the cache's @no_function unless one symbol covers it all */
};

void pc_cache_clear(struct pc_cache *cache)
{
	table_free(&cache->unwind_table_entries);
	table_free(&cache->functions);
	table_free(&cache->code_rules);
	table_free(&cache->named_calls);
	free(cache->decode_cache);
	free(cache->step_cache);
	free(cache->slots);
	arena_free(&cache->arena);
	*cache = (struct pc_cache){ .arch = cache->arch, .jit = cache->jit };
}

/* Passes on the result of an image's look-up, and remembers a failure. */
static bool found(struct pc_cache *cache, int result)
{
	if (result < 0)
		cache->failed = true;
	return result > 0;
}

static bool grow(struct pc_cache *cache)
{
	size_t old_size = cache->slots ? cache->mask + 1 : 0;
	size_t size = old_size ? old_size * 2 : FIRST_SLOTS;
	struct pc_cache_slot *slots = calloc_resident(size, sizeof(*slots));
	struct pc_cache_slot *old = cache->slots;

	if (!slots)
		return false;
	cache->slots = slots;
	cache->mask = size - 1;
	for (size_t i = 0; i < old_size; i++) {
		if (old[i].info)
			*pc_cache_probe(cache, old[i].owner, old[i].offset) = old[i];
	}
	free(old);
	return true;
}

/* Sets up what an empty cache lacks. */
static bool prepare(struct pc_cache *cache)
{
	cache->functions = TABLE(struct known_function, size);
	cache->unwind_table_entries = TABLE(struct unwind_table_entry, end);
	cache->code_rules = code_rule_table();
	cache->named_calls = named_call_table();
	cache->step_cache =
		cache->step_cache ?: calloc_resident(STEP_CACHE_SIZE, sizeof(*cache->step_cache));
	return cache->step_cache;
}

static struct pc_info *find(const struct pc_cache *cache, const void *owner, u64 offset)
{
	return cache->count ? pc_cache_probe(cache, owner, offset)->info : NULL;
}

/* A new pc_info in the place of any that has this key, or NULL. */
static struct pc_info *add(struct pc_cache *cache, const void *owner, u64 offset, enum pc_kind kind)
{
	struct pc_info *info = arena_alloc(&cache->arena, sizeof(*info));

	if (!info || (!cache->count && !prepare(cache)) ||
	    (cache->count * 2 >= cache->mask && !grow(cache))) {
		cache->failed = true;
		return NULL;
	}
	*info = (struct pc_info){ .kind = kind, .address = offset, .offset = offset };
	*pc_cache_probe(cache, owner, offset) = (struct pc_cache_slot){ owner, offset, info };
	cache->count++;
	return info;
}

const u8 *pc_text(const struct pc_info *info, u64 *start, size_t *size)
{
	const u8 *text = NULL;

	if (info->kind == PC_FILE)
		text = image_text(info->image, info->address, start, size);
	else if (info->kind == PC_JIT && info->jit.code)
		text = jit_code_text(info->jit.code, start, size);
	return text && info->address - *start < *size ? text : NULL;
}

bool pc_is_native(const struct pc_cache *cache, const struct pc_info *info)
{
	return cache->arch &&
	       (info->kind == PC_JIT ||
		(info->kind == PC_FILE && image_machine(info->image) == cache->arch->machine));
}

bool pc_symbol(struct pc_cache *cache, const struct pc_info *info, struct symbol *symbol)
{
	if (info->function) {
		*symbol = info->function->symbol;
		return info->function != &cache->no_function;
	}
	if (info->kind == PC_FILE)
		return found(cache, image_symbol(info->image, info->address, symbol));
	if (info->kind != PC_JIT || !info->jit.code)
		return false;
	jit_code_symbol(info->jit.code, symbol);
	return true;
}

static struct function *function_of(struct pc_cache *cache, struct image *image,
				    struct symbol symbol)
{
	struct known_function *known = table_add(
		&cache->functions,
		&(struct known_function){ image, symbol.name, symbol.start, symbol.size, NULL });

	if (known && !known->function) {
		known->function = arena_alloc(&cache->arena, sizeof(*known->function));
		if (known->function)
			*known->function = (struct function){ .symbol = symbol };
	}
	cache->failed |= !known || !known->function;
	return known ? known->function : NULL;
}

/* A function has many addresses, and its unwind table entry is faster to look up than its symbol. */
static struct function *function_by_rule(struct pc_cache *cache, const struct pc_info *info)
{
	const struct unwind_table_entry key = { info->image, info->rule->function_start,
						info->rule->function_end, NULL };
	struct unwind_table_entry *entry;
	struct symbol symbol;

	if (info->address < key.start || info->address >= key.end)
		return NULL;
	entry = table_add(&cache->unwind_table_entries, &key);
	cache->failed |= !entry;
	if (entry && !entry->function)
		entry->function =
			found(cache, image_sole_symbol(info->image, key.start, key.end, &symbol)) ?
				function_of(cache, info->image, symbol) :
				&cache->no_function;
	return entry && entry->function != &cache->no_function ? entry->function : NULL;
}

static struct function *find_function(struct pc_cache *cache, const struct pc_info *info)
{
	struct function *function = info->rule ? function_by_rule(cache, info) : NULL;
	struct symbol symbol;

	if (function || !pc_symbol(cache, info, &symbol))
		return function;
	return function_of(cache, info->image, symbol);
}

struct function *pc_function(struct pc_cache *cache, struct pc_info *info)
{
	if (!info->function && info->kind == PC_FILE)
		info->function = find_function(cache, info) ?: &cache->no_function;
	return info->function == &cache->no_function ? NULL : info->function;
}

const struct arch *pc_instruction_set(struct pc_cache *cache, const struct pc_info *info)
{
	const struct arch *arch = cache->arch;

	if (info->kind == PC_FILE)
		found(cache, image_instruction_set(info->image, info->address, &arch));
	return arch;
}

const struct sigreturn *pc_sigreturn(const struct arch *arch, const struct pc_info *info)
{
	u64 start;
	size_t size;
	const u8 *text = pc_text(info, &start, &size);
	size_t at = text ? info->address - start : 0;

	for (size_t back = 0; text && back <= min(at, (size_t)MAX_SIGRETURN_SIZE); back++) {
		const struct sigreturn *trampoline =
			sigreturn_at(arch->libc, cursor_over(text + at - back, size - at + back));

		if (trampoline)
			return back <= trampoline->code.size ? trampoline : NULL;
	}
	return NULL;
}

static void describe_file_pc(struct pc_cache *cache, struct pc_info *info)
{
	struct image *image = info->image;
	const u8 *text;
	size_t size;
	u64 start;

	if (!found(cache, image_address(image, info->offset, &info->address))) {
		info->kind = PC_MISSING_FILE;
		info->address = info->offset;
		return;
	}
	if (!cache->arch || image_machine(image) != cache->arch->machine)
		return;
	/* The checks below read the code, which is seldom in a cache of the CPU yet. */
	text = pc_text(info, &start, &size);
	if (text)
		__builtin_prefetch(text + (info->address - start));
	if (!found(cache, image_rule(image, info->address, &info->rule)))
		info->rule = NULL;
	info->entry = found(cache, image_is_entry(image, info->address));
	info->switches_stack = found(cache, image_switches_stack(image, info->address));
	info->injected = found(cache, image_is_injected(image, info->address));
	/* A C library may describe its trampoline in full. Go never does. */
	if (!info->rule || info->rule->origin != RULE_EH_FRAME ||
	    !cache->arch->libc->sigreturn_has_cfi)
		info->sigreturn = pc_sigreturn(cache->arch, info);
}

static void describe_jit_pc(struct pc_cache *cache, struct pc_info *info)
{
	const struct jit_producer *producer = jit_code_producer(info->jit.code);
	struct symbol symbol;

	jit_code_symbol(info->jit.code, &symbol);
	if (producer && producer->replaces_frame)
		info->replaces_frame = producer->replaces_frame(symbol.name);
	if (producer && producer->keeps_frame_pointer)
		info->frame_states[false] = FRAME_OWN;
	if (cache->arch && !found(cache, jit_code_rule_on(info->jit.code, cache->arch,
							  info->address, &info->rule)))
		info->rule = NULL;
}

static struct pc_info *jit_pc_info(struct pc_cache *cache, struct layout *layout,
				   const struct mapping *mapping, u64 address, u64 time)
{
	struct pc_info *info = find(cache, mapping, address);
	struct jit_match match;

	if (info && pc_info_holds_at(cache, info, time))
		return info;
	jit_names_find(cache->jit, &layout->owner, address, time, &match);
	if (!match.code && mapping->parent.until) {
		struct jit_match inherited;

		jit_names_find(cache->jit, &mapping->parent, address, mapping->parent.until,
			       &inherited);
		match.code = inherited.code;
	}
	if (info && info->jit.code == match.code) {
		info->jit = match;
		info->jit_round = cache->jit_round;
		return info;
	}
	info = add(cache, mapping, address, PC_JIT);
	if (!info)
		return NULL;
	info->mapping = mapping;
	info->jit = match;
	info->jit_round = cache->jit_round;
	if (info->jit.code)
		describe_jit_pc(cache, info);
	return info;
}

struct pc_info *pc_cache_miss(struct pc_cache *cache, struct layout *layout,
			      const struct mapping *mapping, u64 address, u64 time)
{
	struct pc_info *info = NULL;

	if (mapping && mapping->kind == MAP_KIND_JIT) {
		info = jit_pc_info(cache, layout, mapping, address, time);
	} else if (mapping && mapping->kind == MAP_KIND_CODE) {
		info = add(cache, mapping->image, address - mapping->start + mapping->offset,
			   PC_FILE);
		if (info) {
			info->image = mapping->image;
			describe_file_pc(cache, info);
		}
	}
	return info ?: &cache->unmapped;
}

struct pc_info *pc_info_in_kernel(struct pc_cache *cache, const struct mapping *mapping,
				  u64 address)
{
	struct pc_info *info =
		find(cache, mapping, address) ?: add(cache, mapping, address, PC_KERNEL);

	if (!info)
		return &cache->unmapped;
	info->mapping = mapping;
	return info;
}

static enum pc_call call_at(struct pc_cache *cache, struct pc_info *info)
{
	const struct arch *arch = pc_instruction_set(cache, info);
	struct insn call;
	u64 start;
	size_t size, end, before;
	const u8 *text = pc_text(info, &start, &size);

	if (info->kind == PC_UNMAPPED)
		return CALL_NONE;
	if (!text || !arch)
		return CALL_NO_TEXT;
	end = info->address + 1 - start;
	if (sigreturn_at(arch->libc, cursor_over(text + end, size - end)))
		return CALL_PLANTED;
	before = min(end, (size_t)MAX_INSN_SIZE);
	if (arch->call_before(text + end - before, before, info->address + 1, &call)) {
		info->call_target = call.target;
		return call.target ? CALL_DIRECT : CALL_INDIRECT;
	}
	/* A JIT patches its code after it has written the dump. */
	if (info->kind == PC_JIT)
		return CALL_NO_TEXT;
	return found(cache, image_is_planted_return(info->image, info->address + 1)) ?
		       CALL_PLANTED :
		       CALL_NONE;
}

void pc_check_call(struct pc_cache *cache, struct pc_info *info)
{
	info->call = call_at(cache, info);
}
