// SPDX-License-Identifier: GPL-2.0-only
/* The names are those of pretty_symbol() in QEMU's tcg/perf.c. */
#include <errno.h>
#include <string.h>

#include "base/strview.h"
#include "runtime/qemu/qemu.h"

#define OFFSET_PREFIX "+0x"

static void find_by_address(struct layout *layout, u64 address, struct qemu_guest_code *place)
{
	const struct mapping *mapping = layout_find(layout, address);

	if (mapping && mapping->image)
		*place = (struct qemu_guest_code){ mapping->image,
						   address - mapping->start + mapping->offset };
}

/* Returns 1 if the mapping holds the place @distance bytes into a function of this name. */
static int find_in_mapping(const struct mapping *mapping, const char *function, u64 distance,
			   struct qemu_guest_code *place)
{
	struct symbol symbol;
	u64 offset;
	int ret = image_symbol_named(mapping->image, function, &symbol);

	if (ret > 0)
		ret = image_offset(mapping->image, symbol.start + distance, &offset);
	if (ret <= 0 || offset - mapping->offset >= mapping->end - mapping->start)
		return min(ret, 0);
	*place = (struct qemu_guest_code){ mapping->image, offset };
	return 1;
}

/* If QEMU was built with libdw it writes "function+0x14" for what it can name itself. */
static int find_by_name(const struct layout *layout, const char *name,
			struct qemu_guest_code *place)
{
	const char *offset = strstr(name, OFFSET_PREFIX);
	char *function = strndup(name, offset ? (size_t)(offset - name) : strlen(name));
	u64 distance = offset ? strtoull(offset + 1, NULL, 16) : 0;
	int ret = function ? 0 : -ENOMEM;

	array_for_each(range, &layout->ranges)
		if (!ret && range->mapping->kind == MAP_KIND_DATA && range->mapping->image)
			ret = find_in_mapping(range->mapping, function, distance, place);
	free(function);
	return ret;
}

int qemu_find_guest_code(struct layout *layout, const struct jit_code *code,
			 struct qemu_guest_code *place)
{
	struct symbol symbol;

	*place = (struct qemu_guest_code){};
	jit_code_symbol(code, &symbol);
	if (!symbol.name || !jit_code_is_from_emulator(code))
		return 0;
	if (!starts_with(symbol.name, QEMU_GUEST_PREFIX))
		return find_by_name(layout, symbol.name, place);
	find_by_address(layout, strtoull(symbol.name + strlen(QEMU_GUEST_PREFIX), NULL, 16), place);
	return 1;
}
