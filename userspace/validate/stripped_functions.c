// SPDX-License-Identifier: GPL-2.0-only
#include "image/elf/elf.h"
#include "image/parts.h"
#include "unwind/code/emulate_return.h"
#include "validate/stripped_functions.h"

#define SEARCH_STRIDE 4 /* smaller than nearly all functions */
#define MAX_REGION_SIZE MIB /* longer stretches are cut at multiples of this */
#define FUNCTION_ALIGNMENT 16
#define LANDING_PAD_SIZE 4
#define MAX_SHORT_JUMP 128
#define MAX_CRTBEGIN_SIZE 256

struct stripped_region {
	const struct image *image;
	u64 start;
	u64 end;
	ARRAY(struct stripped_function) functions;
};

void stripped_functions_free(struct stripped_functions *cache)
{
	array_for_each(region, &cache->regions)
		array_free(&region->functions);
	array_free(&cache->regions);
}

/* Narrows the region to the stretch around @address that no symbol or rule covers. */
static void narrow_region(struct stripped_region *region, struct image *image, u64 address)
{
	struct symbol symbol;

	for (u64 at = address; at - region->start >= SEARCH_STRIDE;) {
		at -= SEARCH_STRIDE;
		if (image_symbol(image, at, &symbol) > 0) {
			region->start = min(symbol.start + symbol.size, address);
			break;
		}
	}
	for (u64 at = address; at < region->end; at += SEARCH_STRIDE)
		if (image_symbol(image, at, &symbol) > 0)
			region->end = max(symbol.start, address + 1);
}

/* A far jump to an aligned address is taken for a tail call. */
static bool stays_in_function(const struct insn *insn, u64 address)
{
	return insn->kind == INSN_BRANCH ||
	       (insn->kind == INSN_JUMP &&
		(insn->target % FUNCTION_ALIGNMENT || insn->target - address < MAX_SHORT_JUMP));
}

/* crtbegin.o ends in frame_dummy(), which only jumps back to the second of its four functions. */
static void mark_crtbegin(struct stripped_region *region, const struct insn *jump, u64 address)
{
	struct stripped_function *functions = region->functions.items;
	size_t count = region->functions.count;

	if (count < 4 || address - functions[count - 1].start > LANDING_PAD_SIZE ||
	    address - jump->target > MAX_CRTBEGIN_SIZE ||
	    jump->target != functions[count - 3].start)
		return;
	for (size_t i = count - 4; i < count; i++)
		functions[i].is_startup = true;
}

/* A landing pad for indirect calls, such as endbr64, is the first instruction of its function. */
static bool is_padding(const struct insn *insn, u64 address)
{
	return insn->kind == INSN_PAD &&
	       (insn->size != LANDING_PAD_SIZE || address % FUNCTION_ALIGNMENT);
}

/* A function ends where control cannot run on, and no earlier branch leads further. */
static bool divide_region(struct stripped_region *region, const struct code_view *code)
{
	struct stripped_function *function = NULL;
	u64 furthest = 0;
	struct insn insn;

	for (u64 address = region->start; address < region->end; address += insn.size) {
		bool is_insn = code_view_decode(code, address, &insn);

		if (!is_insn)
			insn = (struct insn){ .kind = INSN_PAD, .size = 1 };
		if (!function && is_padding(&insn, address))
			continue;
		if (!function) {
			function = array_add(&region->functions);
			if (!function)
				return false;
			*function = (struct stripped_function){ .start = address };
		}
		function->end = address + insn.size;
		function->holds_data |= !is_insn;
		if (insn.target < region->end && stays_in_function(&insn, address))
			furthest = max(furthest, insn.target);
		if (insn.kind == INSN_JUMP)
			mark_crtbegin(region, &insn, address);
		if ((insn.kind == INSN_RETURN || insn.kind == INSN_JUMP || insn.traps) &&
		    address >= furthest)
			function = NULL;
	}
	return true;
}

static struct stripped_region *add_region(struct stripped_functions *cache, const struct arch *arch,
					  struct image *image, u64 address)
{
	struct stripped_region *region = array_add(&cache->regions);
	struct code_view code = { .arch = arch };
	const struct elf_section *section;
	u64 block = address - address % MAX_REGION_SIZE;

	if (!region)
		return NULL;
	*region = (struct stripped_region){ .image = image, .start = address, .end = address + 1 };
	code.text = image_text(image, address, &code.start, &code.size);
	if (!code.text)
		return region;
	section = elf_section_at(image->parts.binary, address);
	region->start = max(section ? section->bytes.address : code.start, block);
	region->end =
		min(section ? section->bytes.address + section->bytes.size : code.start + code.size,
		    block + MAX_REGION_SIZE);
	narrow_region(region, image, address);
	if (!divide_region(region, &code))
		return NULL;
	if (section && (!strcmp(section->name, ".init") || !strcmp(section->name, ".fini")))
		array_for_each(function, &region->functions)
			function->is_startup = true;
	return region;
}

struct stripped_function stripped_function_at(struct stripped_functions *cache,
					      const struct arch *arch, struct image *image,
					      u64 address)
{
	const struct stripped_region *region = NULL;
	size_t low = 0, high;

	array_for_each(known, &cache->regions)
		if (known->image == image && address >= known->start && address < known->end)
			region = known;
	region = region ?: add_region(cache, arch, image, address);
	cache->failed |= !region;
	if (!region || !region->functions.count)
		return (struct stripped_function){ .start = address, .end = address };
	/* Padding goes with the function after it. */
	for (high = region->functions.count - 1; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (region->functions.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return region->functions.items[low];
}

int stripped_functions_each(const struct arch *arch, struct image *image, u64 start, u64 end,
			    int (*visit)(void *arg, const struct stripped_function *function),
			    void *arg)
{
	struct stripped_region region = { .image = image, .start = start, .end = end };
	struct code_view code = { .arch = arch };
	int ret;

	code.text = image_text(image, start, &code.start, &code.size);
	ret = !code.text || divide_region(&region, &code) ? 0 : -ENOMEM;
	array_for_each(function, &region.functions)
		ret = ret ?: visit(arg, function);
	array_free(&region.functions);
	return ret;
}
