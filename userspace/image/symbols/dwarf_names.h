/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The names of functions in DWARF. A function that is only ever inlined has no symbol, so the
 * names that collide among these are found in the debug information. All here runs within
 * libdw_oom_run(), under the lock of the file.
 */
#ifndef IMAGE_SYMBOLS_DWARF_NAMES_H
#define IMAGE_SYMBOLS_DWARF_NAMES_H

#include <elfutils/libdw.h>

#include "base/arena.h"
#include "base/table.h"
#include "image/symbols/name_index.h"

struct dwarf_names {
	struct name_index index;
	struct table functions;
	struct table declarations;
	struct arena text;
};

void dwarf_names_init(struct dwarf_names *names);
void dwarf_names_free(struct dwarf_names *names);

/*
 * Adds the functions that have code in @unit, before any look-up. @skeleton is NULL unless it is a
 * split unit. Returns false if memory ran out.
 */
bool dwarf_names_add_unit(struct dwarf_names *names, Dwarf_Die *unit, Dwarf_Die *skeleton);

/* Sets @name and returns 1 if the name of a function or inlined call collides. Else 0 or -ENOMEM. */
int dwarf_names_qualify(struct dwarf_names *names, Dwarf_Die *die, const char **name);

/* The mangled name of a function or inlined call, or NULL. */
const char *dwarf_function_name(Dwarf_Die *die);

/* The line at which a function, or that of an inlined call, is declared; or 0. */
u32 dwarf_start_line(Dwarf_Die *die);

/* The file that an attribute such as DW_AT_call_file names, or NULL. Both arguments may be NULL. */
const char *dwarf_file_name(Dwarf_Attribute *attribute, Dwarf_Die *skeleton);

#endif
