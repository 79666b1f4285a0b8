// SPDX-License-Identifier: GPL-2.0-only
/* Looking up the function name and the source lines of an address in an image. */
#include "base/strview.h"
#include "image/parts.h"
#include "image/symbols/demangle.h"
#include "image/symbols/plt.h"

#define MAX_FOLLOWED_SIZE (16 * KIB)

/* Drops a symbol version, demangles, and appends @suffix. The caller holds the lock of the names. */
static const char *demangle_symbol(struct arena *arena, const char *mangled, const char *suffix)
{
	struct buffer bare = {}, scratch = {}, demangled = {};
	const char *version = strchr(mangled + 1, '@');
	const char *name = NULL;

	buffer_append(&bare, mangled, version ? (size_t)(version - mangled) : strlen(mangled));
	buffer_byte(&bare, '\0');
	if (!bare.failed)
		name = demangle((const char *)bare.data, &scratch);
	if (name) {
		buffer_printf(&demangled, "%s%s", name, suffix ?: "");
		name = demangled.failed ? NULL : arena_copy(arena, demangled.data, demangled.size);
	}
	buffer_free(&demangled);
	buffer_free(&scratch);
	buffer_free(&bare);
	return name;
}

/* Replaces *@name, which must not be empty, with its demangled form. Returns 1 or -ENOMEM. */
static int demangle_cached(struct image_parts *parts, const char **name, const char *suffix)
{
	struct demangled_name key = { *name, suffix, NULL };
	struct demangled_name *entry;

	if (!suffix && !is_mangled(*name) && !strchr(*name, '@'))
		return 1;
	pthread_mutex_lock(&parts->names_lock);
	entry = table_add(&parts->names, &key);
	if (entry && !entry->demangled)
		entry->demangled = demangle_symbol(&parts->name_text, *name, suffix);
	*name = entry ? entry->demangled : NULL;
	pthread_mutex_unlock(&parts->names_lock);
	return *name ? 1 : -ENOMEM;
}

static int find_sized(struct image *image, u64 address, struct symbol *symbol)
{
	int ret = image_need_symbols(image);

	if (ret <= 0 || symtab_find(&image->parts.symtab, address, symbol))
		return ret;
	ret = image_need_dynsym(image);
	return ret > 0 ? symtab_find(&image->parts.dynsym, address, symbol) : ret;
}

static bool looks_like_thumb(const struct elf_file *file, const struct arch *arch, u64 address)
{
	const struct elf_segment *text = elf_segment_at(file, address);

	return text && arch->looks_like_thumb(text->bytes.data, text->bytes.size,
					      address - text->bytes.address);
}

/* Is @address the last byte of a call in this instruction set, to a place in the same segment? */
static bool ends_call(const struct elf_file *file, const struct arch *arch, u64 address)
{
	const struct elf_segment *text = elf_segment_at(file, address);
	struct insn call;

	return text &&
	       arch->call_before(text->bytes.data, address + 1 - text->bytes.address, address + 1,
				 &call) &&
	       (!call.target || span_holds(&text->bytes, call.target));
}

static bool is_thumb(const struct image_parts *parts, const struct arch *arch, u64 address)
{
	bool thumb_call = ends_call(parts->binary, arch->thumb, address);
	u64 value;

	if (symtab_function_value(&parts->symtab, address, &value) ||
	    symtab_function_value(&parts->dynsym, address, &value))
		return value & arch_instruction_set_bits(arch);
	if (thumb_call != ends_call(parts->binary, arch, address))
		return thumb_call;
	return looks_like_thumb(parts->binary, arch, address);
}

int image_instruction_set(struct image *image, u64 address, const struct arch **arch)
{
	int ret = *arch && (*arch)->thumb ? image_need_symbols(image) : 0;

	if (ret > 0)
		ret = image_need_dynsym(image);
	if (ret > 0 && is_thumb(&image->parts, *arch, address))
		*arch = (*arch)->thumb;
	return ret;
}

/* The size of the code at @symbol, up to the first return or jump that no branch goes past. */
static u64 size_by_control_flow(const struct elf_file *file, const struct symbol *symbol)
{
	const struct arch *arch = elf_arch(file);
	struct cursor code = elf_cursor_at(file, symbol->start);
	u64 size = 0, furthest = 0;
	struct insn insn;

	if (arch && arch->thumb && looks_like_thumb(file, arch, symbol->start))
		arch = arch->thumb;
	while (arch && size < min(symbol->size, MAX_FOLLOWED_SIZE) &&
	       arch->decode(code.pos, cursor_left(&code), symbol->start + size, &insn)) {
		cursor_take(&code, insn.size);
		size += insn.size;
		if (insn.kind != INSN_CALL && insn.target - symbol->start < symbol->size)
			furthest = max(furthest, insn.target - symbol->start);
		if ((insn.kind == INSN_RETURN || insn.kind == INSN_JUMP) && furthest < size)
			break;
	}
	return min(size, symbol->size);
}

static bool find_label(const struct image_parts *parts, u64 address,
		       const struct fde_bounds *bounds, struct symbol *symbol)
{
	const struct symtab *symtab = parts->symtab.ranges.count ? &parts->symtab : &parts->dynsym;

	/* Symbols may have been stripped, so a label ends where the unwind table sees a border. */
	if (!symtab_find_label(symtab, address, symbol) || bounds->start > symbol->start)
		return false;
	symbol->size = min(symbol->size, bounds->next - symbol->start);
	if (bounds->end > symbol->start)
		symbol->size = min(symbol->size, bounds->end - symbol->start);
	else if (symtab == &parts->dynsym)
		symbol->size = size_by_control_flow(parts->binary, symbol);
	return address - symbol->start < symbol->size;
}

int image_raw_symbol(struct image *image, u64 address, struct symbol *symbol)
{
	struct fde_bounds bounds;
	int ret = image_need_binary(image);

	if (ret <= 0)
		return ret;
	if (image_function_table(image, address, symbol))
		return 1;
	ret = find_sized(image, address, symbol);
	if (ret)
		return ret;
	ret = image_bounds(image, address, &bounds);
	if (ret < 0 || find_label(&image->parts, address, &bounds, symbol))
		return ret < 0 ? ret : 1;
	*symbol = (struct symbol){ NULL, bounds.start, bounds.end - bounds.start };
	return ret;
}

/* Sets *@name, or leaves it alone. Returns 0 or -ENOMEM. */
static int name_target(struct image *image, struct plt_target target, const char *suffix,
		       const char **name)
{
	struct symbol resolver = {};
	const char *found = NULL;
	int ret = image_need_dynsym(image);

	if (ret > 0 && target.symbol)
		found = symtab_name(&image->parts.dynsym, target.symbol);
	if (ret > 0 && target.resolver) {
		ret = find_sized(image, target.resolver, &resolver);
		if (ret > 0 && resolver.start == target.resolver)
			found = resolver.name;
	}
	if (ret < 0 || !found || !*found)
		return min(ret, 0);
	*name = found;
	return min(demangle_cached(&image->parts, name, suffix), 0);
}

static int name_stub(struct image *image, const struct plt_stub *stub, struct symbol *symbol)
{
	*symbol = (struct symbol){ stub->is_header ? ".plt" : NULL, stub->start, stub->size };
	if (stub->is_header)
		return 1;
	return name_target(image, plt_target(image->parts.binary, stub), PLT_SUFFIX, &symbol->name) ?:
		       1;
}

int image_got_symbol(struct image *image, u64 slot, struct symbol *symbol)
{
	int ret = image_need_binary(image);
	const struct elf_section *section =
		ret > 0 ? elf_section_at(image->parts.binary, slot) : NULL;

	*symbol = (struct symbol){};
	/* Any other pointer may have been changed since it was relocated. */
	if (!section || !starts_with(section->name, ".got"))
		return min(ret, 0);
	return name_target(image, got_target(image->parts.binary, slot), NULL, &symbol->name) ?:
		       !!symbol->name;
}

int image_symbol(struct image *image, u64 address, struct symbol *symbol)
{
	struct plt_stub stub;
	int ret = image_need_binary(image);

	if (ret <= 0)
		return ret;
	/* Its names are not mangled, and an '@' in them is no symbol version. */
	if (image_function_table(image, address, symbol))
		return 1;
	if (plt_find(image->parts.binary, address, &stub))
		return name_stub(image, &stub, symbol);
	ret = image_raw_symbol(image, address, symbol);
	return ret > 0 && symbol->name ? demangle_cached(&image->parts, &symbol->name, NULL) : ret;
}

static bool has_symbol_inside(const struct symtab *symtab, u64 start, u64 last)
{
	return ranges_rank(&symtab->ranges, start) != ranges_rank(&symtab->ranges, last);
}

int image_sole_symbol(struct image *image, u64 start, u64 end, struct symbol *symbol)
{
	const struct image_parts *parts = &image->parts;
	struct symbol last;
	int ret = image_need_symbols(image);

	if (ret > 0)
		ret = image_need_dynsym(image);
	if (ret <= 0 || parts->functions || has_symbol_inside(&parts->symtab, start, end - 1) ||
	    has_symbol_inside(&parts->dynsym, start, end - 1))
		return min(ret, 0);
	ret = image_symbol(image, start, symbol);
	if (ret > 0)
		ret = image_symbol(image, end - 1, &last);
	return ret <= 0 ? ret :
			  symbol->name == last.name && symbol->start == last.start &&
				  symbol->size == last.size;
}

int image_symbol_named(struct image *image, const char *name, struct symbol *symbol)
{
	int ret = image_need_symbols(image);

	if (ret <= 0 || symtab_find_name(&image->parts.symtab, name, symbol))
		return ret;
	ret = image_need_dynsym(image);
	return ret > 0 ? symtab_find_name(&image->parts.dynsym, name, symbol) : ret;
}

/*
 * A function may collide only with inlined ones, which DWARF alone knows of. Its outlined copy then
 * takes the name of its inlined copies, if that adds to the name of its symbol.
 */
static int check_outer_name(struct image *image, u64 address, struct source_line *line)
{
	struct symbol symbol;
	int ret = image_symbol(image, address, &symbol);

	if (ret > 0)
		ret = image_qualify(image, &symbol);
	if (ret <= 0 || !symbol.name || !starts_with(line->function, symbol.name) ||
	    !is_one_of(line->function[strlen(symbol.name)], "( "))
		line->function = NULL;
	return ret;
}

int image_lines(struct image *image, u64 address, struct source_line *lines, int max_lines)
{
	const struct function_table *table;
	struct symbol symbol;
	int count = image_need_binary(image);

	table = count > 0 ? image_function_table(image, address, &symbol) : NULL;
	if (table)
		return table->ops->lines(table, address, lines, max_lines);
	count = image_need_lines(image);
	if (count > 0)
		count = line_index_find(image->parts.lines, address, lines, max_lines);
	if (count > 0 && lines[count - 1].function &&
	    check_outer_name(image, address, &lines[count - 1]) < 0)
		return -ENOMEM;
	for (int i = 0; i < count; i++)
		if (lines[i].function &&
		    demangle_cached(&image->parts, &lines[i].function, NULL) < 0)
			return -ENOMEM;
	return count;
}

enum image_state image_lines_state(struct image *image, u64 address)
{
	const struct function_table *table;
	struct symbol symbol;

	if (image_need_binary(image) <= 0)
		return IMAGE_LOADED;
	table = image_function_table(image, address, &symbol);
	if (table)
		return table->lacks_inlining ? IMAGE_DEBUG_DAMAGED : IMAGE_LOADED;
	return image_need_lines(image) > 0 ? line_index_state(image->parts.lines, address) :
					     IMAGE_LOADED;
}
