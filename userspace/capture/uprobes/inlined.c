// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <stdio.h>

#include "base/strview.h"
#include "capture/uprobes/inlined.h"
#include "image/elf/libdw_oom.h"

#define MAX_DIE_DEPTH 128

/**
 * struct inline_search - a search for an inlined instance
 * @dwarf: the file's
 * @name: of the function without its scope, or NULL to go by @origin
 * @address: of the function's own code
 * @origin: the offset of the entry that this code and the instances refer to
 * @caller: takes the result
 * @size: of @caller
 */
struct inline_search {
	Dwarf *dwarf;
	const char *name;
	u64 address;
	Dwarf_Off origin;
	char *caller;
	size_t size;
};

static Dwarf_Off origin_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	return dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin) ?
		       dwarf_dieoffset(&origin) :
		       0;
}

static bool is_instance(const struct inline_search *search, Dwarf_Die *die)
{
	if (dwarf_tag(die) != DW_TAG_inlined_subroutine)
		return false;
	return search->name ? !strcmp(dwarf_diename(die) ?: "", search->name) :
			      origin_of(die) == search->origin;
}

/* An instance within the function itself is a recursion that became a loop, or its cold half. */
static bool search_children(struct inline_search *search, Dwarf_Die *parent, const char *caller,
			    int depth)
{
	Dwarf_Die die;

	for (int end = depth == MAX_DIE_DEPTH || dwarf_child(parent, &die); !end;
	     end = dwarf_siblingof(&die, &die)) {
		bool function = dwarf_tag(&die) == DW_TAG_subprogram;

		if (is_instance(search, &die)) {
			snprintf(search->caller, search->size, "%s", caller);
			return true;
		}
		if (function && search->origin && origin_of(&die) == search->origin)
			continue;
		if (search_children(search, &die, function ? dwarf_diename(&die) ?: caller : caller,
				    depth + 1))
			return true;
	}
	return false;
}

static int search_all_units(void *arg)
{
	struct inline_search *search = arg;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(search->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		if (search_children(search, &die, "its callers", 0))
			return 1;
	}
	return 0;
}

static int find_origin(Dwarf_Die *function, void *arg)
{
	struct inline_search *search = arg;

	if (dwarf_haspc(function, search->address) <= 0)
		return DWARF_CB_OK;
	search->origin = origin_of(function);
	return DWARF_CB_ABORT;
}

static int search_own_unit(void *arg)
{
	struct inline_search *search = arg;
	Dwarf_Die unit;

	if (!dwarf_addrdie(search->dwarf, search->address, &unit))
		return 0;
	dwarf_getfuncs(&unit, find_origin, search, 0);
	return search->origin && search_children(search, &unit, "its callers", 0);
}

static int run_search(struct elf_file *file, struct inline_search *search, int (*work)(void *arg))
{
	int ret;

	search->dwarf = libdw_oom_watch(dwarf_begin_elf(file->handle, DWARF_C_READ, NULL));
	ret = search->dwarf ? libdw_oom_run(&search->dwarf, work, search) : 0;
	dwarf_end(search->dwarf);
	return ret;
}

int inlined_find_caller(struct elf_file *file, const char *name, char *caller, size_t size)
{
	const char *scope = strrchr(name, ':');
	struct inline_search search = { .name = scope ? scope + 1 : name,
					.caller = caller,
					.size = size };

	return run_search(file, &search, search_all_units);
}

int inlined_find_caller_at(struct elf_file *file, u64 address, char *caller, size_t size)
{
	struct inline_search search = { .address = address, .caller = caller, .size = size };

	return run_search(file, &search, search_own_unit);
}
