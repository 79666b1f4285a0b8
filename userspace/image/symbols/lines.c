// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "base/range.h"
#include "image/elf/libdw_oom.h"
#include "image/symbols/lines.h"

/* Namespaces, classes and functions within one another. */
#define MAX_SCOPE_DEPTH 64

/* Entries of the debug information, by the addresses of their code. */
struct die_map {
	ARRAY(Dwarf_Die) dies;
	struct ranges ranges; /* their values are indices into @dies */
};

struct unit {
	bool indexed;
	struct die_map functions;
};

struct line_index {
	struct elf_file *file; /* its lock guards everything here */
	Dwarf *dwarf; /* NULL once libdw has run out of memory */
	struct elf_file *supplement_file;
	struct elf_file *empty_supplement; /* replaces one that was not found */
	Dwarf *supplement;
	struct die_map map;
	struct unit *units; /* one for each entry of @map */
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

static bool die_map_add(struct die_map *map, Dwarf_Die *die)
{
	size_t before = map->ranges.count;
	Dwarf_Addr base, start, end;

	/* The linker leaves the functions that it dropped at address 0. */
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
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

/* Returns 1, 0 or -ENOMEM. libdw inflates every section at once, to the size that it claims. */
static int begin_dwarf(struct elf_file *file, Dwarf **dwarf)
{
	GElf_Chdr compression;

	array_for_each(section, &file->sections)
		if (gelf_getchdr(section->handle, &compression) &&
		    compression.ch_size > MAX_INFLATED_SECTION)
			return 0;
	errno = 0;
	*dwarf = libdw_oom_watch(dwarf_begin_elf(file->handle, DWARF_C_READ, NULL));
	return *dwarf ? 1 : errno == ENOMEM ? -ENOMEM : 0;
}

/* Without a supplement, libdw would open the linked path itself and not check its build ID. */
static int set_supplement(struct line_index *index)
{
	const struct span nothing = { (const u8 *)"", 1, 0 };
	int ret = 0;

	if (index->supplement_file)
		ret = begin_dwarf(index->supplement_file, &index->supplement);
	if (!ret)
		ret = elf_file_wrap(index->file->header.e_machine, ".debug_frame", &nothing, &index->empty_supplement) ?:
			      begin_dwarf(index->empty_supplement, &index->supplement);
	if (ret > 0)
		dwarf_setalt(index->dwarf, index->supplement);
	return ret;
}

static int index_units(void *arg)
{
	struct line_index *index = arg;
	int ret = begin_dwarf(index->file, &index->dwarf);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (ret > 0)
		ret = set_supplement(index);
	if (ret <= 0)
		return ret;
	while (!dwarf_get_units(index->dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (die.addr && !die_map_add(&index->map, &die))
			return -ENOMEM;
	if (libdw_ran_out_of_memory())
		return -ENOMEM;
	index->units = calloc(index->map.dies.count + 1, sizeof(*index->units));
	return index->units && ranges_sort(&index->map.ranges) ? 1 : -ENOMEM;
}

int line_index_open(struct elf_file *file, struct elf_file *supplement, struct line_index **result)
{
	struct line_index *index = calloc(1, sizeof(*index));
	int ret;

	if (!index)
		return -ENOMEM;
	index->file = file;
	index->supplement_file = supplement;
	pthread_mutex_lock(&file->lock);
	ret = libdw_oom_run(&index->dwarf, index_units, index);
	pthread_mutex_unlock(&file->lock);
	if (ret > 0)
		*result = index;
	else
		line_index_close(index);
	return ret;
}

void line_index_close(struct line_index *index)
{
	if (!index)
		return;
	for (size_t i = 0; index->units && i < index->map.dies.count; i++)
		die_map_free(&index->units[i].functions);
	free(index->units);
	die_map_free(&index->map);
	/* After the out-of-memory handler has run, either Dwarf may be inconsistent. */
	if (index->dwarf) {
		dwarf_end(index->dwarf);
		dwarf_end(index->supplement);
	}
	elf_file_close(index->empty_supplement);
	free(index);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
}

static bool index_functions(struct die_map *functions, Dwarf_Die *unit)
{
	Dwarf_Die path[MAX_SCOPE_DEPTH];
	int depth = dwarf_child(unit, &path[0]) ? -1 : 0;

	while (depth >= 0) {
		int tag = dwarf_tag(&path[depth]);

		if (tag == DW_TAG_subprogram && !die_map_add(functions, &path[depth]))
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

/* Finds the function that holds @address. Returns 1, 0 or -ENOMEM. */
static int find_function(struct unit *unit, Dwarf_Die *unit_die, u64 address, Dwarf_Die *function)
{
	const struct range *range;

	if (!unit->indexed) {
		Dwarf_Die split = {};
		u8 type = 0;

		/* With -gsplit-dwarf the functions are in a .dwo file, which libdw looks for. */
		dwarf_cu_info(unit_die->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
		if (split.addr)
			libdw_oom_watch(dwarf_cu_getdwarf(split.cu));
		die_map_free(&unit->functions);
		if (!index_functions(&unit->functions,
				     type == DW_UT_skeleton && split.addr ? &split : unit_die))
			return -ENOMEM;
		unit->indexed = true;
	}
	range = ranges_find(&unit->functions.ranges, address);
	if (range)
		*function = unit->functions.dies.items[range->value];
	return range != NULL;
}

/* Steps from a scope into the block or inlined call in it that holds @address. */
static bool enter_scope(Dwarf_Die *scope, u64 address)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

static const char *function_name(Dwarf_Die *die)
{
	static const unsigned int names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
					      DW_AT_name };
	Dwarf_Attribute attribute;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(die, names[i], &attribute));

		if (name && *name)
			return name;
	}
	return NULL;
}

static struct source_line call_site(Dwarf_Die *call)
{
	struct source_line info = {};
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) &&
	    dwarf_diecu(call, &unit, NULL, NULL) && !dwarf_getsrcfiles(&unit, &files, NULL))
		info.file = dwarf_filesrc(files, file, NULL, NULL);
	if (info.file && !dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line))
		info.line = line;
	return info;
}

static int find_lines(void *arg)
{
	const struct line_query *query = arg;
	struct line_index *index = query->index;
	const struct range *unit = query->unit;
	struct source_line *lines = query->lines;
	u64 address = query->address;
	Dwarf_Die *unit_die = &index->map.dies.items[unit->value];
	Dwarf_Line *row = dwarf_getsrc_die(unit_die, address);
	Dwarf_Die scope, calls[MAX_INLINE_DEPTH];
	struct source_line location = {};
	int depth = 0, count = 0, number;
	int ret = find_function(&index->units[unit->value], unit_die, address, &scope);

	if (ret < 0)
		return ret;
	while (ret && depth < MAX_INLINE_DEPTH && enter_scope(&scope, address))
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[depth++] = scope;
	if (row && !dwarf_lineno(row, &number)) {
		location.file = dwarf_linesrc(row, NULL, NULL);
		location.line = number;
	}
	/* If @lines is too short, drop outer inlined functions, but keep the real function. */
	while (depth--) {
		location.function = function_name(&calls[depth]);
		if (location.function && count < query->max_lines - 1)
			lines[count++] = location;
		location = call_site(&calls[depth]);
	}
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
	pthread_mutex_lock(&index->file->lock);
	errno = 0;
	ret = index->dwarf ? libdw_oom_run(&index->dwarf, find_lines, &query) : -ENOMEM;
	pthread_mutex_unlock(&index->file->lock);
	return ret;
}
