/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Split DWARF. The binary has a skeleton of each unit, with its lines and addresses; the functions
 * are in a .dwo file for each unit, or in one package (.dwp) for all. A split unit is joined here
 * with its skeleton's addresses, so that libdw reads it like any other.
 */
#ifndef IMAGE_SYMBOLS_SPLIT_DWARF_H
#define IMAGE_SYMBOLS_SPLIT_DWARF_H

#include <elfutils/libdw.h>

#include "image/elf/dwarf_sections.h"
#include "image/elf/locate.h"

/* Where to look. Zero the rest. */
struct split_dwarf {
	const struct elf_file *file; /* that has the skeletons */
	const struct dwarf_sections *sections; /* of @file */
	const struct locator *locator; /* for its sysroots */
	const char *paths[3]; /* of the binary and its debug file; any may be NULL */

	bool searched;
	ARRAY(struct split_file *) packages;
	ARRAY(struct split_file *) objects;
	ARRAY(struct split_unit) units;
};

/* Finds the unit that @skeleton stands for. Returns 1, 0 or -ENOMEM. Needs libdw_oom_run(). */
int split_dwarf_find(struct split_dwarf *split, Dwarf_Die *skeleton, Dwarf_Die *unit);

/* Without @end_dwarf, libdw's own state is leaked, as it must be once libdw has run out of memory. */
void split_dwarf_free(struct split_dwarf *split, bool end_dwarf);

#endif
