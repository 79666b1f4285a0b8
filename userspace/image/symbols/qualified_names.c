// SPDX-License-Identifier: GPL-2.0-only
/* Telling apart the symbols of an image whose names collide. */
#include "base/strview.h"
#include "image/parts.h"
#include "image/symbols/demangle.h"
#include "image/symbols/plt.h"

/* In the number of a function: the rest is an index into .dynsym, not .symtab. */
#define IN_DYNSYM (1U << 31)

#define PREFETCH_DISTANCE 16
#define CACHE_LINE 64

/* Link-time optimisation renames a static function by appending one of these and a number. */
static bool is_renamed(const char *suffix)
{
	struct strview rest = strview_of(suffix);

	strview_chop_any(&rest, "0123456789");
	return strview_is(rest, ".lto_priv.") || strview_is(rest, ".llvm.");
}

/* A part or a specialised copy of a C++ function, such as ".cold". It is shown as that function. */
static bool is_clone(const char *name)
{
	const char *suffix = starts_with(name, "_Z") ? strchr(name, '.') : NULL;

	return suffix && !name_has_hash(name) && !is_renamed(suffix);
}

static void describe(void *arg, u32 number, struct function_id *id)
{
	const struct image_parts *parts = arg;
	const struct symtab *symtab = number & IN_DYNSYM ? &parts->dynsym : &parts->symtab;
	u32 index = number & ~IN_DYNSYM;
	GElf_Sym sym = symtab_entry(symtab, index);
	u32 file = symtab_file_of(symtab, index);

	*id = (struct function_id){ .name = symtab_name(symtab, index),
				    .address = sym.st_value,
				    .instance = sym.st_value };
	/* The linker makes hidden symbols local, and lists them after some other file's. */
	if (GELF_ST_BIND(sym.st_info) != STB_LOCAL ||
	    GELF_ST_VISIBILITY(sym.st_other) != STV_DEFAULT) {
		id->is_local = is_mangled(id->name) && name_is_local(id->name);
		id->is_orphan = id->is_local && is_clone(id->name);
		return;
	}
	id->is_local = name_is_local(id->name);
	if (id->is_local && file && *symtab_name(symtab, file)) {
		id->file = symtab_name(symtab, file);
		id->instance = file;
	} else if (is_clone(id->name)) {
		/* Without its file, nothing says which function a local clone belongs to. */
		id->is_orphan = id->is_local;
		id->is_local = false;
	}
}

static bool add_functions(struct image_parts *parts, const struct symtab *symtab, u32 table)
{
	if (!name_index_reserve(&parts->functions_by_name, symtab->ranges.count))
		return false;
	for (u32 i = 0; i < symtab_count(symtab); i++) {
		const char *name = symtab_code_name(symtab, i);
		const char *later = symtab_name(symtab, i + PREFETCH_DISTANCE);

		/* Most of the time would go to waiting for the names, which lie in another order. */
		__builtin_prefetch(later);
		__builtin_prefetch((const void *)((uintptr_t)later + CACHE_LINE));
		if (name && !name_is_unique(name) &&
		    !name_index_add(&parts->functions_by_name, name, i | table))
			return false;
	}
	return true;
}

static bool index_functions(struct image_parts *parts)
{
	/* A whole .symtab has all that .dynsym has. MiniDebugInfo has only the rest. */
	return add_functions(parts, &parts->symtab, 0) &&
	       ((parts->symtab.ranges.count && !parts->minidebug) ||
		add_functions(parts, &parts->dynsym, IN_DYNSYM));
}

static bool index_imports(struct image_parts *parts)
{
	for (u32 i = 1; i < symtab_count(&parts->dynsym); i++) {
		const char *name = symtab_name(&parts->dynsym, i);

		if (is_mangled(name) && !name_index_add(&parts->imports, name, i | IN_DYNSYM))
			return false;
	}
	return true;
}

/* Replaces *@name if it collides. Returns 1 or -ENOMEM. */
static int qualify(struct image_parts *parts, u32 number, bool is_stub, const char **name)
{
	struct name_index *index = is_stub ? &parts->imports : &parts->functions_by_name;
	struct qualified_name *entry;
	struct function_id id;
	int ret = 0;

	describe(parts, number, &id);
	if (name_is_unique(id.name))
		return 1;
	pthread_mutex_lock(&parts->names_lock);
	entry = table_add(&parts->qualified, &(struct qualified_name){ number, is_stub, NULL });
	if (!entry ||
	    (!index->entries.count && !(is_stub ? index_imports(parts) : index_functions(parts)))) {
		if (entry)
			name_index_free(index);
		ret = -ENOMEM;
	} else if (!entry->name) {
		const char *qualified = *name;

		ret = name_index_qualify(index, number, describe, parts, &parts->name_text,
					 &qualified);
		if (ret > 0 && is_stub) {
			char *whole = arena_alloc(&parts->name_text,
						  strlen(qualified) + sizeof(PLT_SUFFIX));

			if (whole)
				memcpy(stpcpy(whole, qualified), PLT_SUFFIX, sizeof(PLT_SUFFIX));
			qualified = whole;
		}
		entry->name = ret < 0 ? NULL : qualified;
	}
	if (ret >= 0)
		*name = entry->name;
	pthread_mutex_unlock(&parts->names_lock);
	return ret >= 0 && *name ? 1 : -ENOMEM;
}

int image_qualify(struct image *image, struct symbol *symbol)
{
	struct image_parts *parts = &image->parts;
	struct plt_stub stub;
	struct symbol raw;
	u32 index;
	int ret;

	if (!symbol->name || image_function_table(image, symbol->start, &raw))
		return 1;
	ret = image_need_dynsym(image);
	if (ret > 0 && plt_find(parts->binary, symbol->start, &stub)) {
		index = stub.is_header ? 0 : plt_target(parts->binary, &stub).symbol;
		return index ? qualify(parts, index | IN_DYNSYM, true, &symbol->name) : 1;
	}
	ret = ret > 0 ? image_need_symbols(image) : ret;
	if (ret <= 0)
		return ret;
	index = symtab_index_of(&parts->symtab, symbol);
	if (index)
		return qualify(parts, index, false, &symbol->name);
	index = symtab_index_of(&parts->dynsym, symbol);
	return index ? qualify(parts, index | IN_DYNSYM, false, &symbol->name) : 1;
}
