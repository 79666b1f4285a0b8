// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <errno.h>

#include "base/hash.h"
#include "image/symbols/demangle.h"
#include "image/symbols/dwarf_names.h"

#define MAX_DIE_DEPTH 256
#define MAX_REFERENCES 8

struct dwarf_function {
	const void *key; /* the address of @origin */
	Dwarf_Die origin;
	Dwarf_Die skeleton; /* zero unless its unit is split */
	u32 instance;
	bool checked;
	const char *qualified; /* once it is checked: NULL if its name is unique */
};

/* One declaration gives several functions if it is a template. */
struct declaration {
	const Dwarf_CU *unit;
	u64 name_hash;
	u64 line;
	u32 instances;
};

void dwarf_names_init(struct dwarf_names *names)
{
	*names = (struct dwarf_names){ .functions = TABLE(struct dwarf_function, key),
				       .declarations = TABLE(struct declaration, line) };
}

void dwarf_names_free(struct dwarf_names *names)
{
	name_index_free(&names->index);
	table_free(&names->functions);
	table_free(&names->declarations);
	arena_free(&names->text);
}

/* libdw looks for the target of DW_FORM_ref_sup4 in the wrong file. GNU's form has the same bytes. */
static bool target_of(Dwarf_Attribute *reference, Dwarf_Die *target)
{
	if (reference && reference->form == DW_FORM_ref_sup4)
		reference->form = DW_FORM_GNU_ref_alt;
	return dwarf_formref_die(reference, target);
}

/* As dwarf_attr_integrate(), but through target_of(). */
static Dwarf_Attribute *inherited(Dwarf_Die *start, unsigned int name, Dwarf_Attribute *attribute)
{
	Dwarf_Die die = *start;

	for (int i = 0; i < MAX_REFERENCES; i++) {
		if (dwarf_attr(&die, name, attribute))
			return attribute;
		if (!target_of(dwarf_attr(&die, DW_AT_abstract_origin, attribute) ?:
				       dwarf_attr(&die, DW_AT_specification, attribute),
			       &die))
			break;
	}
	return NULL;
}

const char *dwarf_function_name(Dwarf_Die *die)
{
	static const unsigned int names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
					      DW_AT_name };
	Dwarf_Attribute attribute;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *name = dwarf_formstring(inherited(die, names[i], &attribute));

		if (name && *name)
			return name;
	}
	return NULL;
}

const char *dwarf_file_name(Dwarf_Attribute *attribute, Dwarf_Die *skeleton)
{
	Dwarf_Files *files;
	Dwarf_Word number;
	Dwarf_Die unit;

	if (dwarf_formudata(attribute, &number) ||
	    !dwarf_cu_die(attribute->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(skeleton ?: &unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, number, NULL, NULL);
}

static bool follow(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;

	if (!target_of(inherited(die, name, &attribute), &target))
		return false;
	*die = target;
	return true;
}

/* The entry that all inlined and outlined copies of a function refer to. */
static Dwarf_Die origin_of(Dwarf_Die die)
{
	for (int i = 0; i < MAX_REFERENCES && dwarf_hasattr(&die, DW_AT_abstract_origin); i++)
		if (!follow(&die, DW_AT_abstract_origin))
			break;
	return die;
}

static u32 line_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line;

	return dwarf_formudata(inherited(die, DW_AT_decl_line, &attribute), &line) ? 0 : line;
}

/* The entry that has a function's file and line. For a lambda, gcc gives them to its class. */
static Dwarf_Die declared_at(Dwarf_Die die)
{
	if (line_of(&die) || !follow(&die, DW_AT_object_pointer))
		return die;
	for (int i = 0; i < MAX_REFERENCES && follow(&die, DW_AT_type); i++)
		if (dwarf_hasattr(&die, DW_AT_decl_line))
			break;
	return die;
}

u32 dwarf_start_line(Dwarf_Die *die)
{
	Dwarf_Die declaration = declared_at(*die);

	return line_of(&declaration);
}

static bool is_local(Dwarf_Die *origin, const char *name)
{
	Dwarf_Attribute attribute;

	return is_mangled(name) ? name_is_local(name) :
				  !inherited(origin, DW_AT_external, &attribute);
}

static bool add_function(struct dwarf_names *names, Dwarf_Die *die, Dwarf_Die *skeleton)
{
	Dwarf_Die origin = origin_of(*die), place;
	struct declaration *declaration;
	struct dwarf_function *function;
	const char *name;

	if (table_find(&names->functions, &origin.addr))
		return true;
	name = dwarf_function_name(&origin);
	if (!name)
		return true;
	function = table_add(&names->functions, &origin.addr);
	if (!function)
		return false;
	function->origin = origin;
	if (skeleton)
		function->skeleton = *skeleton;
	if (!is_mangled(name)) {
		place = declared_at(origin);
		declaration =
			table_add(&names->declarations,
				  &(struct declaration){ origin.cu, hash_bytes(name, strlen(name)),
							 line_of(&place), 0 });
		if (!declaration)
			return false;
		function->instance = declaration->instances++;
	}
	return name_index_add(&names->index, name, table_index(&names->functions, function));
}

static bool has_code(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_inlined_subroutine ||
	       (tag == DW_TAG_subprogram &&
		(dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)));
}

bool dwarf_names_add_unit(struct dwarf_names *names, Dwarf_Die *unit, Dwarf_Die *skeleton)
{
	Dwarf_Die path[MAX_DIE_DEPTH];
	int depth = dwarf_child(unit, &path[0]) ? -1 : 0;

	while (depth >= 0) {
		if (has_code(&path[depth]) && !add_function(names, &path[depth], skeleton))
			return false;
		if (depth + 1 < MAX_DIE_DEPTH && !dwarf_child(&path[depth], &path[depth + 1])) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]))
			depth--;
	}
	return true;
}

static void describe(void *arg, u32 number, struct function_id *id)
{
	struct dwarf_names *names = arg;
	struct dwarf_function *function = table_at(&names->functions, number);
	Dwarf_Die place = declared_at(function->origin);
	Dwarf_Attribute file;

	*id = (struct function_id){ .name = dwarf_function_name(&function->origin) ?: "",
				    .instance = function->instance };
	id->is_local = is_local(&function->origin, id->name);
	/* To name a file, libdw reads the unit's whole line table. */
	if (!id->is_local && !name_has_hash(id->name))
		return;
	id->line = line_of(&place);
	id->file = dwarf_file_name(inherited(&place, DW_AT_decl_file, &file),
				   function->skeleton.addr ? &function->skeleton : NULL);
}

int dwarf_names_qualify(struct dwarf_names *names, Dwarf_Die *die, const char **name)
{
	Dwarf_Die origin = origin_of(*die);
	struct dwarf_function *function = table_find(&names->functions, &origin.addr);

	if (function && !function->checked) {
		int ret =
			name_index_qualify(&names->index, table_index(&names->functions, function),
					   describe, names, &names->text, &function->qualified);

		if (ret < 0)
			return ret;
		function->checked = true;
	}
	if (!function || !function->qualified)
		return 0;
	*name = function->qualified;
	return 1;
}
