// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/strview.h"
#include "image/elf/libdw_oom.h"
#include "image/symbols/split_dwarf.h"

/* Columns of a package's index. Version 2 is GNU's for DWARF 4, and has macros in column 8. */
#define COLUMN_INFO 1
#define COLUMN_ABBREV 3
#define COLUMN_STR_OFFSETS 6
#define COLUMN_RNGLISTS 8
#define INDEX_VERSION_DWARF_5 5

struct split_file {
	struct elf_file *file;
	struct dwarf_sections sections;
};

struct split_unit {
	struct elf_file *dwarf_only;
	Dwarf *dwarf;
};

/* One search. Once @result is not 0, further tries do nothing. */
struct unit_search {
	struct split_dwarf *split;
	Dwarf_Die *skeleton;
	u64 id;
	Dwarf_Die *unit;
	int result;
};

static void split_file_free(struct split_file *file)
{
	dwarf_sections_free(&file->sections);
	elf_file_close(file->file);
	free(file);
}

void split_dwarf_free(struct split_dwarf *split, bool end_dwarf)
{
	array_for_each(unit, &split->units) {
		if (end_dwarf)
			dwarf_end(unit->dwarf);
		elf_file_close(unit->dwarf_only);
	}
	array_for_each(file, &split->packages)
		split_file_free(*file);
	array_for_each(file, &split->objects)
		split_file_free(*file);
	array_free(&split->units);
	array_free(&split->packages);
	array_free(&split->objects);
}

/* Returns 1, 0 or -ENOMEM. */
static int split_file_open(const char *path, struct split_file **result)
{
	struct split_file *file = calloc(1, sizeof(*file));
	int ret;

	if (!file)
		return -ENOMEM;
	ret = elf_file_open(path, &file->file) ?: dwarf_sections_load(&file->sections, file->file);
	if (ret > 0) {
		*result = file;
		return 1;
	}
	split_file_free(file);
	return ret == -ENOMEM ? ret : 0;
}

static struct span span_part(const struct span *whole, u64 offset, u64 size)
{
	struct cursor cur = span_cursor(whole, offset);

	return (struct span){ cur.pos, min(size, (u64)cursor_left(&cur)), 0 };
}

static u64 number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static bool find_unit(Dwarf *dwarf, u64 wanted, Dwarf_Die *die)
{
	Dwarf_CU *unit = NULL;
	uint64_t id;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, die, NULL))
		if (!dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) && id == wanted)
			return die->addr;
	return false;
}

/* Opens the sections @bytes of a split unit, and keeps them if they hold the unit that is wanted. */
static void try_unit(struct unit_search *search, struct span bytes[NR_DWARF_SECTIONS])
{
	struct split_dwarf *split = search->split;
	const struct span *outer = split->sections->bytes;
	Dwarf_Die *skeleton = search->skeleton;
	struct split_unit unit = {};

	bytes[DEBUG_ADDR] = span_part(&outer[DEBUG_ADDR],
				      number_of(skeleton, DW_AT_addr_base) ?:
					      number_of(skeleton, DW_AT_GNU_addr_base),
				      UINT64_MAX);
	bytes[DEBUG_RANGES] = span_part(&outer[DEBUG_RANGES],
					number_of(skeleton, DW_AT_GNU_ranges_base), UINT64_MAX);
	bytes[DEBUG_LINE] = bytes[DEBUG_TYPES] = (struct span){};
	errno = ENOMEM;
	if (array_reserve(&split->units, split->units.count + 1) &&
	    !dwarf_sections_wrap(bytes, split->file, &unit.dwarf_only)) {
		errno = 0;
		unit.dwarf = libdw_oom_watch(
			dwarf_begin_elf(unit.dwarf_only->handle, DWARF_C_READ, NULL));
	}
	if (unit.dwarf && find_unit(unit.dwarf, search->id, search->unit)) {
		split->units.items[split->units.count++] = unit;
		search->result = 1;
		return;
	}
	search->result = errno == ENOMEM ? -ENOMEM : 0;
	dwarf_end(unit.dwarf);
	elf_file_close(unit.dwarf_only);
}

static u32 word_at(struct cursor table, u64 index)
{
	cursor_take_array(&table, index, sizeof(u32));
	return cursor_u32(&table);
}

/* Returns the row of a unit in a package's index, from 1, or 0. */
static u32 find_row(struct cursor ids, struct cursor rows, u32 nr_slots, u64 wanted)
{
	u32 mask = nr_slots - 1, slot = wanted & mask, step = (wanted >> 32 & mask) | 1;

	for (u32 tries = 0; tries < nr_slots; tries++, slot = (slot + step) & mask) {
		struct cursor id = ids;
		u32 row = word_at(rows, slot);

		cursor_take_array(&id, slot, sizeof(u64));
		if (!row || cursor_u64(&id) == wanted)
			return row;
	}
	return 0;
}

static void try_package(struct unit_search *search, const struct dwarf_sections *package)
{
	struct cursor cur = span_cursor(&package->bytes[DEBUG_CU_INDEX], 0);
	u32 version = cursor_u32(&cur);
	u64 nr_columns = cursor_u32(&cur);
	u64 nr_rows = cursor_u32(&cur);
	u64 nr_slots = cursor_u32(&cur);
	struct cursor ids = cursor_split(&cur, nr_slots * sizeof(u64));
	struct cursor rows = cursor_split(&cur, nr_slots * sizeof(u32));
	u64 row = cur.failed ? 0 : find_row(ids, rows, nr_slots, search->id);
	struct span bytes[NR_DWARF_SECTIONS] = { [DEBUG_STR] = package->bytes[DEBUG_STR] };

	if (search->result || !row || row > nr_rows || nr_columns > cursor_left(&cur))
		return;
	/* There follow a row of column numbers, the rows of offsets, and the rows of sizes. */
	for (u64 i = 0; i < nr_columns; i++) {
		u32 column = word_at(cur, i);
		enum dwarf_section section;

		if (column == COLUMN_INFO)
			section = DEBUG_INFO;
		else if (column == COLUMN_ABBREV)
			section = DEBUG_ABBREV;
		else if (column == COLUMN_STR_OFFSETS)
			section = DEBUG_STR_OFFSETS;
		else if (column == COLUMN_RNGLISTS && version == INDEX_VERSION_DWARF_5)
			section = DEBUG_RNGLISTS;
		else
			continue;
		bytes[section] =
			span_part(&package->bytes[section], word_at(cur, row * nr_columns + i),
				  word_at(cur, (nr_rows + row) * nr_columns + i));
	}
	try_unit(search, bytes);
}

/* Returns 0 or -ENOMEM. */
static int add_package(struct split_dwarf *split, const char *root, struct strview binary)
{
	struct split_file *file;
	char path[PATH_MAX];
	int ret;

	if (!array_reserve(&split->packages, split->packages.count + 1))
		return -ENOMEM;
	snprintf(path, sizeof(path), "%s%.*s.dwp", root, (int)strview_size(binary), binary.start);
	array_for_each(known, &split->packages)
		if (!strcmp((*known)->file->path, path))
			return 0;
	ret = split_file_open(path, &file);
	if (ret > 0)
		split->packages.items[split->packages.count++] = file;
	return min(ret, 0);
}

/* A package is named after the binary, and lies beside it or its debug file. */
static int open_packages(struct split_dwarf *split)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(split->paths); i++) {
		struct strview path = strview_of(split->paths[i] ?: "");

		if (!strview_size(path))
			continue;
		ret = add_package(split, "", path);
		for (size_t j = 0; !ret && locator_root(split->locator, j); j++)
			ret = add_package(split, locator_root(split->locator, j), path);
		if (!ret && strview_chop(&path, ".debug"))
			ret = add_package(split, "", path);
	}
	split->searched = !ret;
	return ret;
}

static __printf(2, 3) void try_object(struct unit_search *search, const char *format, ...)
{
	struct split_dwarf *split = search->split;
	struct span bytes[NR_DWARF_SECTIONS];
	struct split_file *file;
	char path[PATH_MAX];
	va_list args;

	if (search->result)
		return;
	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	search->result = array_reserve(&split->objects, split->objects.count + 1) ?
				 split_file_open(path, &file) :
				 -ENOMEM;
	if (search->result <= 0)
		return;
	memcpy(bytes, file->sections.bytes, sizeof(bytes));
	try_unit(search, bytes);
	if (search->result > 0)
		split->objects.items[split->objects.count++] = file;
	else
		split_file_free(file);
}

/* An object lies where it was compiled, or has moved with the binary. */
static void try_objects(struct unit_search *search)
{
	const struct split_dwarf *split = search->split;
	const char *name = string_of(search->skeleton, DW_AT_dwo_name) ?:
				   string_of(search->skeleton, DW_AT_GNU_dwo_name);
	const char *directory = string_of(search->skeleton, DW_AT_comp_dir) ?: ".";

	if (!name)
		return;
	if (name[0] == '/')
		directory = "";
	for (size_t i = 0; locator_root(split->locator, i); i++)
		try_object(search, "%s/%s/%s", locator_root(split->locator, i), directory, name);
	try_object(search, "%s/%s", directory, name);
	for (size_t i = 0; i < ARRAY_SIZE(split->paths); i++) {
		const char *path = split->paths[i];
		int length = path ? (int)min(basename(path) - path, PATH_MAX) : 0;

		if (!path)
			continue;
		try_object(search, "%.*s%s/%s", length, path, directory, name);
		try_object(search, "%.*s%s", length, path, name);
		try_object(search, "%.*s%s", length, path, basename(name));
	}
}

int split_dwarf_find(struct split_dwarf *split, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
	struct unit_search search = { .split = split, .skeleton = skeleton, .unit = unit };
	uint64_t id;

	if (dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL))
		return 0;
	search.id = id;
	search.result = split->searched ? 0 : open_packages(split);
	array_for_each(package, &split->packages)
		try_package(&search, &(*package)->sections);
	try_objects(&search);
	return search.result;
}
