// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "base/range.h"
#include "image/elf/libdw_oom.h"
#include "image/elf/locate.h"
#include "image/symbols/dwarf_names.h"
#include "image/symbols/lines.h"
#include "image/symbols/split_dwarf.h"

/* Namespaces, classes and functions within one another. */
#define MAX_SCOPE_DEPTH 64

/* In a file with more, the names of inlined functions are compared only within a unit. */
#define MAX_COMPARED_SIZE (8 * MIB)
#define MAX_COMPARED_SPLIT_UNITS 64

#define MAX_MAPPED_WHILE_INDEXING (16 * MIB)

/* Entries of the debug information, by the addresses of their code. */
struct die_map {
	ARRAY(Dwarf_Die) dies;
	struct ranges ranges; /* their values are indices into @dies */
};

struct unit {
	bool opened;
	bool indexed;
	bool is_split;
	Dwarf_Die top; /* the parent of its functions; zero if its split part was not found */
	Dwarf_Addr base; /* of a split unit's ranges, which only its skeleton knows */
	struct die_map functions;
	struct dwarf_names *names; /* NULL until it is needed, and if the file has one for all */
};

/* A file's DWARF, as libdw reads it. */
struct dwarf_file {
	struct dwarf_sections sections;
	struct elf_file *dwarf_only;
	Dwarf *dwarf;
};

struct line_index {
	struct debug_files files; /* the lock of the debug file guards everything here */
	struct dwarf_file main; /* its Dwarf is NULL once libdw has run out of memory */
	struct dwarf_file supplement;
	struct split_dwarf split;
	enum image_state state;
	struct die_map map;
	struct unit *units; /* one for each entry of @map */
	size_t nr_split_units;
	struct dwarf_names *names; /* of all units, or NULL */
};

struct line_query {
	struct line_index *index;
	const struct range *unit;
	u64 address;
	struct source_line *lines;
	int max_lines;
};

bool has_line_info(const struct elf_file *file)
{
	return elf_section_named(file, ".debug_line") || elf_section_named(file, ".zdebug_line");
}

/* As dwarf_ranges(). @unit_base is added where libdw has met no base address. */
static ptrdiff_t next_range(Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr unit_base, Dwarf_Addr *base,
			    Dwarf_Addr *start, Dwarf_Addr *end)
{
	next = dwarf_ranges(die, next, base, start, end);
	if (next > 0 && unit_base && !*base && dwarf_hasattr(die, DW_AT_ranges)) {
		*start += unit_base;
		*end += unit_base;
	}
	return next;
}

static bool holds_address(Dwarf_Die *die, Dwarf_Addr unit_base, u64 address)
{
	Dwarf_Addr base = 0, start, end;

	for (ptrdiff_t next = 0;
	     (next = next_range(die, next, unit_base, &base, &start, &end)) > 0;)
		if (address >= start && address < end)
			return true;
	return false;
}

static bool die_map_add(struct die_map *map, Dwarf_Die *die, Dwarf_Addr unit_base)
{
	size_t before = map->ranges.count;
	Dwarf_Addr base = 0, start, end;

	/* The linker leaves the functions that it dropped at address 0. */
	for (ptrdiff_t next = 0;
	     (next = next_range(die, next, unit_base, &base, &start, &end)) > 0;)
		if (start && end > start &&
		    !ranges_add(&map->ranges, start, end - start, map->dies.count))
			return false;
	return map->ranges.count == before || array_push(&map->dies, *die);
}

static void die_map_free(struct die_map *map)
{
	array_free(&map->dies);
	ranges_free(&map->ranges);
}

/*
 * Outside its pools, libdw reports a failed allocation just as it reports missing information.
 * errno alone is not enough, since a malloc() that succeeds may set it.
 */
static bool libdw_ran_out_of_memory(void)
{
	return dwarf_errno() && errno == ENOMEM;
}

/* Returns 1, 0 or -ENOMEM. */
static int begin_dwarf(struct dwarf_file *file, const struct elf_file *like)
{
	if (dwarf_sections_wrap(file->sections.bytes, like, &file->dwarf_only))
		return -ENOMEM;
	errno = 0;
	file->dwarf =
		libdw_oom_watch(dwarf_begin_elf(file->dwarf_only->handle, DWARF_C_READ, NULL));
	return file->dwarf ? 1 : errno == ENOMEM ? -ENOMEM : 0;
}

static void dwarf_file_close(struct dwarf_file *file, bool end_dwarf)
{
	if (end_dwarf)
		dwarf_end(file->dwarf);
	elf_file_close(file->dwarf_only);
	dwarf_sections_free(&file->sections);
}

/* The sections that we hand to libdw hold no link, so it opens no supplement by itself. */
static int set_supplement(struct line_index *index)
{
	struct dwarf_file *supplement = &index->supplement;
	struct span *bytes = supplement->sections.bytes;
	const struct elf_file *file = index->files.supplement;
	int ret = file ? dwarf_sections_load(&supplement->sections, file) : 0;

	/* A supplement may have only strings, which libdw would not take for DWARF. */
	if (!bytes[DEBUG_INFO].size)
		bytes[DEBUG_LINE] = (struct span){ (const u8 *)"", 1, 0 };
	if (ret > 0)
		ret = begin_dwarf(supplement, file);
	if (ret > 0)
		dwarf_setalt(index->main.dwarf, supplement->dwarf);
	else if (needs_supplement(index->files.debug))
		index->state = file ? IMAGE_DEBUG_DAMAGED : IMAGE_DEBUG_MISSING;
	return ret;
}

static bool is_skeleton(Dwarf_Die *unit)
{
	return dwarf_hasattr(unit, DW_AT_dwo_name) || dwarf_hasattr(unit, DW_AT_GNU_dwo_name);
}

/* Reading the first bytes of a unit maps many pages around them, which add up over a large file. */
static void drop_pages_behind(const struct line_index *index, Dwarf_Die *unit, Dwarf_Off *dropped)
{
	if (!unit->addr || dwarf_dieoffset(unit) - *dropped < MAX_MAPPED_WHILE_INDEXING)
		return;
	*dropped = dwarf_dieoffset(unit);
	elf_file_drop_pages(index->files.debug);
	dwarf_sections_drop_pages(&index->main.sections);
}

static int index_units(void *arg)
{
	struct line_index *index = arg;
	int ret = dwarf_sections_load(&index->main.sections, index->files.debug);
	Dwarf_Off dropped = 0;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (ret > 0)
		ret = begin_dwarf(&index->main, index->files.debug);
	if (ret <= 0) {
		index->state = IMAGE_DEBUG_DAMAGED;
		return ret ?: 1;
	}
	if (set_supplement(index) < 0)
		return -ENOMEM;
	while (!(ret = dwarf_get_units(index->main.dwarf, unit, &unit, NULL, NULL, &die, NULL))) {
		drop_pages_behind(index, &die, &dropped);
		if (!die.addr || dwarf_tag(&die) == DW_TAG_invalid)
			index->state = IMAGE_DEBUG_DAMAGED;
		else if (!die_map_add(&index->map, &die, 0))
			return -ENOMEM;
		else
			index->nr_split_units += is_skeleton(&die);
	}
	if (libdw_ran_out_of_memory())
		return -ENOMEM;
	if (ret < 0 || !unit)
		index->state = IMAGE_DEBUG_DAMAGED;
	index->units = calloc(index->map.dies.count + 1, sizeof(*index->units));
	return index->units && ranges_sort(&index->map.ranges) ? 1 : -ENOMEM;
}

int line_index_open(const struct debug_files *files, struct line_index **result)
{
	struct line_index *index = calloc(1, sizeof(*index));
	int ret;

	if (!index)
		return -ENOMEM;
	index->files = *files;
	index->state = IMAGE_LOADED;
	index->split = (struct split_dwarf){
		.file = files->debug,
		.sections = &index->main.sections,
		.locator = files->locator,
		.paths = { files->binary_path, files->mapped_path, files->debug->path },
	};
	ret = libdw_oom_run(&index->main.dwarf, index_units, index);
	if (ret > 0)
		*result = index;
	else
		line_index_close(index);
	return ret;
}

static void names_free(struct dwarf_names **names)
{
	if (*names)
		dwarf_names_free(*names);
	free(*names);
	*names = NULL;
}

void line_index_close(struct line_index *index)
{
	bool is_sound;

	if (!index)
		return;
	for (size_t i = 0; index->units && i < index->map.dies.count; i++) {
		die_map_free(&index->units[i].functions);
		names_free(&index->units[i].names);
	}
	free(index->units);
	names_free(&index->names);
	die_map_free(&index->map);
	/* After the out-of-memory handler has run, any Dwarf may be inconsistent. */
	is_sound = index->main.dwarf;
	split_dwarf_free(&index->split, is_sound);
	dwarf_file_close(&index->main, is_sound);
	dwarf_file_close(&index->supplement, is_sound);
	free(index);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
}

static bool index_functions(struct unit *unit)
{
	struct die_map *functions = &unit->functions;
	Dwarf_Die path[MAX_SCOPE_DEPTH];
	int depth = dwarf_child(&unit->top, &path[0]) ? -1 : 0;

	while (depth >= 0) {
		int tag = dwarf_tag(&path[depth]);

		if (tag == DW_TAG_subprogram && !die_map_add(functions, &path[depth], unit->base))
			return false;
		if (may_hold_functions(tag) && depth + 1 < MAX_SCOPE_DEPTH &&
		    !dwarf_child(&path[depth], &path[depth + 1])) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]))
			depth--;
	}
	return ranges_sort(&functions->ranges);
}

/* The unit's entry in the debug file if it is only a skeleton, else NULL. */
static Dwarf_Die *skeleton_of(struct line_index *index, const struct unit *unit)
{
	return unit->is_split ? &index->map.dies.items[unit - index->units] : NULL;
}

/* Returns 1 if the unit's functions can be read, 0 or -ENOMEM. */
static int open_unit(struct line_index *index, struct unit *unit)
{
	Dwarf_Die *die = &index->map.dies.items[unit - index->units];
	int ret = 1;

	if (unit->opened)
		return unit->top.addr != NULL;
	unit->is_split = is_skeleton(die);
	unit->top = *die;
	if (unit->is_split) {
		ret = split_dwarf_find(&index->split, die, &unit->top);
		if (dwarf_lowpc(die, &unit->base))
			unit->base = 0;
	}
	if (ret <= 0)
		unit->top = (Dwarf_Die){};
	unit->opened = ret >= 0;
	return ret;
}

/* Gives the names among which those of @unit must be unique, or NULL if memory ran out. */
static struct dwarf_names *names_of(struct line_index *index, struct unit *unit)
{
	bool all = index->main.sections.bytes[DEBUG_INFO].size <= MAX_COMPARED_SIZE &&
		   index->nr_split_units <= MAX_COMPARED_SPLIT_UNITS;
	struct dwarf_names **names = all ? &index->names : &unit->names;
	struct unit *end = all ? index->units + index->map.dies.count : unit + 1;

	if (*names)
		return *names;
	*names = malloc(sizeof(**names));
	if (*names)
		dwarf_names_init(*names);
	for (unit = all ? index->units : unit; *names && unit < end; unit++) {
		int ret = open_unit(index, unit);

		if (ret < 0 ||
		    (ret && !dwarf_names_add_unit(*names, &unit->top, skeleton_of(index, unit))))
			names_free(names);
	}
	return *names;
}

/* Finds the function that holds @address. Returns 1, 0 or -ENOMEM. */
static int find_function(struct line_index *index, struct unit *unit, u64 address,
			 Dwarf_Die *function)
{
	const struct range *range;
	int ret = open_unit(index, unit);

	if (ret <= 0)
		return ret;
	if (!unit->indexed) {
		die_map_free(&unit->functions);
		if (!index_functions(unit))
			return -ENOMEM;
		unit->indexed = true;
	}
	range = ranges_find(&unit->functions.ranges, address);
	if (range)
		*function = unit->functions.dies.items[range->value];
	return range != NULL;
}

/* Steps from a scope into the block or inlined call in it that holds @address. */
static bool enter_scope(const struct unit *unit, Dwarf_Die *scope, u64 address)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    holds_address(&child, unit->base, address)) {
			*scope = child;
			return true;
		}
	}
	return false;
}

static struct source_line call_site(Dwarf_Die *call, Dwarf_Die *skeleton)
{
	struct source_line info = {};
	Dwarf_Attribute attribute;
	Dwarf_Word line;

	info.file = dwarf_file_name(dwarf_attr(call, DW_AT_call_file, &attribute), skeleton);
	if (info.file && !dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line))
		info.line = line;
	return info;
}

static struct source_line line_at(Dwarf_Die *unit_die, u64 address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit_die, address);
	int number;

	if (!row || dwarf_lineno(row, &number))
		return (struct source_line){};
	return (struct source_line){ .file = dwarf_linesrc(row, NULL, NULL), .line = number };
}

static int find_lines(void *arg)
{
	const struct line_query *query = arg;
	struct line_index *index = query->index;
	struct unit *unit = &index->units[query->unit->value];
	struct source_line *lines = query->lines;
	u64 address = query->address;
	struct source_line location = line_at(&index->map.dies.items[query->unit->value], address);
	Dwarf_Die function = {}, scope, calls[MAX_INLINE_DEPTH];
	struct dwarf_names *names = NULL;
	int depth = 0, count = 0;
	int ret = find_function(index, unit, address, &function);

	if (ret < 0)
		return ret;
	if (ret && query->max_lines > 1) {
		names = names_of(index, unit);
		if (!names)
			return -ENOMEM;
	}
	for (scope = function;
	     ret && depth < MAX_INLINE_DEPTH && enter_scope(unit, &scope, address);)
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[depth++] = scope;
	/* If @lines is too short, drop outer inlined functions, but keep the real function. */
	while (depth--) {
		location.function = dwarf_function_name(&calls[depth]);
		location.start_line = dwarf_start_line(&calls[depth]);
		if (location.function && count < query->max_lines - 1) {
			if (dwarf_names_qualify(names, &calls[depth], &location.function) < 0)
				return -ENOMEM;
			lines[count++] = location;
		}
		location = call_site(&calls[depth], skeleton_of(index, unit));
	}
	if (names && dwarf_names_qualify(names, &function, &location.function) < 0)
		return -ENOMEM;
	if (ret)
		location.start_line = dwarf_start_line(&function);
	if (count || location.file)
		lines[count++] = location;
	return libdw_ran_out_of_memory() ? -ENOMEM : count;
}

int line_index_find(struct line_index *index, u64 address, struct source_line *lines, int max_lines)
{
	struct line_query query = { index, ranges_find(&index->map.ranges, address), address, lines,
				    max_lines };
	int ret;

	if (!query.unit || max_lines < 1)
		return 0;
	pthread_mutex_lock(&index->files.debug->lock);
	errno = 0;
	ret = index->main.dwarf ? libdw_oom_run(&index->main.dwarf, find_lines, &query) : -ENOMEM;
	pthread_mutex_unlock(&index->files.debug->lock);
	return ret;
}

static int has_line_table(void *unit_die)
{
	Dwarf_Lines *lines;
	size_t count;

	return !dwarf_hasattr(unit_die, DW_AT_stmt_list) ||
	       !dwarf_getsrclines(unit_die, &lines, &count);
}

enum image_state line_index_state(struct line_index *index, u64 address)
{
	const struct range *range = ranges_find(&index->map.ranges, address);
	enum image_state state = index->state;
	const struct unit *unit;

	if (!range)
		return state;
	unit = &index->units[range->value];
	pthread_mutex_lock(&index->files.debug->lock);
	if (unit->opened && !unit->top.addr)
		state = IMAGE_DEBUG_MISSING;
	else if (index->main.dwarf && !libdw_oom_run(&index->main.dwarf, has_line_table,
						     &index->map.dies.items[range->value]))
		state = IMAGE_DEBUG_DAMAGED;
	pthread_mutex_unlock(&index->files.debug->lock);
	return state;
}
