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

static const struct symtab *symtab_of(const struct image_parts *parts, u32 number)
{
	return number & IN_DYNSYM ? &parts->dynsym : &parts->symtab;
}

static void describe(void *arg, u32 number, struct function_id *id)
{
	const struct symtab *symtab = symtab_of(arg, number);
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

/* Most of the time would go to waiting for the names, which lie in another order. */
static void prefetch_name(const struct symtab *symtab, u32 index)
{
	const char *name = symtab_name(symtab, index);

	__builtin_prefetch(name);
	__builtin_prefetch((const void *)((uintptr_t)name + CACHE_LINE));
}

static bool add_functions(struct image_parts *parts, const struct symtab *symtab, u32 table)
{
	if (!name_index_reserve(&parts->functions_by_name, symtab->ranges.count))
		return false;
	for (u32 i = 0; i < symtab_count(symtab); i++) {
		const char *name = symtab_code_name(symtab, i);

		prefetch_name(symtab, i + PREFETCH_DISTANCE);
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
	if (!name_index_reserve(&parts->imports, symtab_count(&parts->dynsym)))
		return false;
	for (u32 i = 1; i < symtab_count(&parts->dynsym); i++) {
		const char *name = symtab_name(&parts->dynsym, i);

		prefetch_name(&parts->dynsym, i + PREFETCH_DISTANCE);
		if (is_mangled(name) && !name_index_add(&parts->imports, name, i | IN_DYNSYM))
			return false;
	}
	return true;
}

static int build_index(struct image_parts *parts, struct name_index *index, bool is_stub)
{
	if ((is_stub ? index_imports(parts) : index_functions(parts)) && name_index_finish(index))
		return 0;
	name_index_free(index);
	return -ENOMEM;
}

static const char *find_known(struct image_parts *parts, const struct qualified_name *key)
{
	const struct qualified_name *entry;
	const char *name;

	pthread_mutex_lock(&parts->names_lock);
	entry = table_find(&parts->qualified, key);
	name = entry ? entry->name : NULL;
	pthread_mutex_unlock(&parts->names_lock);
	return name;
}

static const char *copy_name(struct arena *arena, const char *name, bool is_stub)
{
	const char *suffix = is_stub ? PLT_SUFFIX : "";
	char *whole = arena_alloc(arena, strlen(name) + strlen(suffix) + 1);

	if (whole)
		memcpy(stpcpy(whole, name), suffix, strlen(suffix) + 1);
	return whole;
}

/* Stores a copy of @qualified, or else @plain. Another worker may have been faster. */
static const char *add_known(struct image_parts *parts, const struct qualified_name *key,
			     const char *plain, const char *qualified)
{
	struct qualified_name *entry;
	const char *name;

	pthread_mutex_lock(&parts->names_lock);
	entry = table_add(&parts->qualified, key);
	if (entry && !entry->name)
		entry->name =
			qualified ? copy_name(&parts->name_text, qualified, key->is_stub) : plain;
	name = entry ? entry->name : NULL;
	pthread_mutex_unlock(&parts->names_lock);
	return name;
}

/* Replaces *@name if it collides. Returns 1 or -ENOMEM. Demangling is slow, and holds no lock. */
static int qualify(struct image_parts *parts, u32 number, bool is_stub, const char **name)
{
	struct name_index *index = is_stub ? &parts->imports : &parts->functions_by_name;
	struct once *once = is_stub ? &parts->imports_once : &parts->functions_by_name_once;
	const struct qualified_name key = { number, is_stub, NULL };
	const char *known, *qualified = NULL;
	struct arena scratch = {};

	if (name_is_unique(symtab_name(symtab_of(parts, number), number & ~IN_DYNSYM)))
		return 1;
	known = find_known(parts, &key);
	if (!known && !run_once(once, build_index(parts, index, is_stub)) &&
	    name_index_qualify(index, number, describe, parts, &scratch, &qualified) >= 0)
		known = add_known(parts, &key, *name, qualified);
	arena_free(&scratch);
	*name = known ?: *name;
	return known ? 1 : -ENOMEM;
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
