// SPDX-License-Identifier: GPL-2.0-only
/*
 * QEMU's user-mode emulation. To the kernel the translated code is JIT code, but its names in the
 * perf map tell which instruction of the guest each piece came from, and QEMU has the guest's files
 * mapped as data. The names are those of pretty_symbol() in QEMU's tcg/perf.c.
 */
#include <errno.h>
#include <string.h>

#include "base/strview.h"
#include "runtime/runtime.h"

/* The map starts with this entry. The others are named after a guest's address or symbol. */
#define PROLOGUE_NAME "tcg-prologue-buffer"
#define ADDRESS_PREFIX "guest-0x"
#define OFFSET_PREFIX "+0x"

static enum jit_claim claim_translation(const char *name)
{
	if (!strcmp(name, PROLOGUE_NAME))
		return JIT_CLAIM_FOLLOWING;
	return starts_with(name, ADDRESS_PREFIX) ? JIT_CLAIM_THIS : JIT_CLAIM_NONE;
}

static bool translation_rule(const struct jit_code *code, const struct arch *arch, u64 address,
			     struct rule_builder *builder)
{
	struct symbol symbol;

	if (!arch->runtimes->qemu_frame)
		return false;
	jit_code_symbol(code, &symbol);
	rule_builder_start(builder, arch, RULE_CONVENTION, symbol.start,
			   symbol.start + symbol.size);
	rule_builder_add_frame(builder, arch, arch->runtimes->qemu_frame);
	return true;
}

static void find_by_address(struct layout *layout, u64 address, struct guest_code *guest)
{
	const struct mapping *mapping = layout_find(layout, address);

	if (mapping && mapping->image)
		*guest = (struct guest_code){ mapping->image,
					      address - mapping->start + mapping->offset };
}

/* Returns 1 if the mapping holds the place @distance bytes into a function of this name. */
static int find_in_mapping(const struct mapping *mapping, const char *function, u64 distance,
			   struct guest_code *guest)
{
	struct symbol symbol;
	u64 offset;
	int ret = image_symbol_named(mapping->image, function, &symbol);

	if (ret > 0)
		ret = image_offset(mapping->image, symbol.start + distance, &offset);
	if (ret <= 0 || offset - mapping->offset >= mapping->end - mapping->start)
		return min(ret, 0);
	*guest = (struct guest_code){ mapping->image, offset };
	return 1;
}

/* If QEMU was built with libdw it writes "function+0x14" for what it can name itself. */
static int find_by_name(const struct layout *layout, const char *name, struct guest_code *guest)
{
	const char *offset = strstr(name, OFFSET_PREFIX);
	char *function = strndup(name, offset ? (size_t)(offset - name) : strlen(name));
	u64 distance = offset ? strtoull(offset + 1, NULL, 16) : 0;
	int ret = function ? 0 : -ENOMEM;

	array_for_each(range, &layout->ranges)
		if (!ret && range->mapping->kind == MAP_KIND_DATA && range->mapping->image)
			ret = find_in_mapping(range->mapping, function, distance, guest);
	free(function);
	return ret;
}

static int find_guest_code(struct layout *layout, const struct jit_code *code,
			   struct guest_code *guest)
{
	struct symbol symbol;

	jit_code_symbol(code, &symbol);
	if (!symbol.name)
		return 0;
	if (!starts_with(symbol.name, ADDRESS_PREFIX))
		return find_by_name(layout, symbol.name, guest);
	find_by_address(layout, strtoull(symbol.name + strlen(ADDRESS_PREFIX), NULL, 16), guest);
	return 1;
}

const struct runtime runtime_qemu = {
	.name = "QEMU",
	.file_prefixes = { "qemu-" },
	.jit_hint = "run QEMU 8.0 or later with -perfmap",
	.jit = { .claim = claim_translation, .rule = translation_rule },
	.find_guest_code = find_guest_code,
};
