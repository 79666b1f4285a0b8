// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>

#include "image/symbols/symtab.h"

/* Identical code folding gives one address thousands of names. Only this many are compared. */
#define MAX_ALIASES 64

static const struct elf_section *section_of(const struct symtab *symtab, const GElf_Sym *sym)
{
	if (sym->st_shndx >= symtab->file->sections.count)
		return NULL;
	return &symtab->file->sections.items[sym->st_shndx];
}

/* Unlike span_string(), it does not read the name: symtab_load() has made the last byte a NUL. */
static const char *name_at(const struct symtab *symtab, u32 offset)
{
	return offset < symtab->names.size ? (const char *)symtab->names.data + offset : "";
}

/* As gelf_getsym(), which takes as long as all else that is done with an entry. */
static inline bool read_entry(const struct symtab *symtab, u32 index, GElf_Sym *sym)
{
	if (index >= symtab->count)
		return false;
	if (symtab->file->header.e_ident[EI_CLASS] != ELFCLASS64 || !symtab->entries->d_buf)
		return gelf_getsym(symtab->entries, (int)index, sym);
	memcpy(sym, (const u8 *)symtab->entries->d_buf + index * sizeof(*sym), sizeof(*sym));
	return true;
}

static inline bool is_code(const struct symtab *symtab, const GElf_Sym *sym)
{
	const struct elf_section *section = section_of(symtab, sym);
	const char *name;

	if (sym->st_shndx == SHN_UNDEF || !sym->st_name)
		return false;
	switch (GELF_ST_TYPE(sym->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
		return true;
	case STT_NOTYPE:
		if (!section || !(section->header.sh_flags & SHF_EXECINSTR))
			return false;
		/* Not Arm's mapping symbols, the assembler's own labels or annobin's marks. */
		name = name_at(symtab, sym->st_name);
		return name[0] != '$' && name[0] != '.';
	default:
		return false;
	}
}

/* A file without section headers has only the loader's view, which gives no size for the table. */
static int open_dynamic(struct symtab *symtab, struct elf_file *file)
{
	static const u64 neighbours[] = { DT_STRTAB, DT_HASH,	 DT_GNU_HASH, DT_VERSYM,
					  DT_VERDEF, DT_VERNEED, DT_RELA,     DT_REL };
	struct cursor entries, names;
	u64 start, address, size;

	if (!elf_dynamic_value(file, DT_SYMTAB, &start) ||
	    !elf_dynamic_value(file, DT_STRTAB, &address))
		return 0;
	names = elf_cursor_at(file, address);
	symtab->names = (struct span){ names.pos, cursor_left(&names), address };
	entries = elf_cursor_at(file, start);
	size = cursor_left(&entries);
	for (size_t i = 0; i < ARRAY_SIZE(neighbours); i++)
		if (elf_dynamic_value(file, neighbours[i], &address) && address > start)
			size = min(size, address - start);
	if (!size)
		return 0;
	pthread_mutex_lock(&file->lock);
	errno = 0;
	symtab->entries =
		elf_getdata_rawchunk(file->handle, entries.pos - file->bytes.data, size, ELF_T_SYM);
	pthread_mutex_unlock(&file->lock);
	return symtab->entries ? 1 : errno == ENOMEM ? -ENOMEM : 0;
}

static int open_table(struct symtab *symtab, struct elf_file *file, u32 type)
{
	const struct elf_section *section = elf_section_of_type(file, type);

	if (!section || section->header.sh_link >= file->sections.count)
		return type == SHT_DYNSYM ? open_dynamic(symtab, file) : 0;
	symtab->names = file->sections.items[section->header.sh_link].bytes;
	return elf_section_data(file, section, &symtab->entries);
}

int symtab_load(struct symtab *symtab, struct elf_file *file, u32 type)
{
	u16 machine = file->header.e_machine;
	GElf_Sym sym;
	int ret;

	symtab_free(symtab);
	symtab->file = file;
	ret = open_table(symtab, file, type);
	if (ret <= 0)
		return ret;
	while (symtab->names.size && symtab->names.data[symtab->names.size - 1])
		symtab->names.size--;
	if (symtab->entries->d_type == ELF_T_SYM)
		symtab->count = min(symtab->entries->d_size /
					    gelf_fsize(file->handle, ELF_T_SYM, 1, EV_CURRENT),
				    (size_t)INT_MAX);
	if (!array_reserve(&symtab->ranges, symtab->count))
		return -ENOMEM;
	for (u32 i = 0; read_entry(symtab, i, &sym); i++) {
		if (GELF_ST_TYPE(sym.st_info) == STT_FILE && !array_push(&symtab->files, i))
			return -ENOMEM;
		if (is_code(symtab, &sym) &&
		    !ranges_add(&symtab->ranges, arch_function_address(machine, sym.st_value),
				sym.st_size, i))
			return -ENOMEM;
	}
	return ranges_sort(&symtab->ranges) ? 0 : -ENOMEM;
}

void symtab_free(struct symtab *symtab)
{
	ranges_free(&symtab->ranges);
	array_free(&symtab->files);
	*symtab = (struct symtab){};
}

u32 symtab_file_of(const struct symtab *symtab, u32 index)
{
	size_t low = 0, high = symtab->files.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symtab->files.items[middle] < index)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? symtab->files.items[low - 1] : 0;
}

GElf_Sym symtab_entry(const struct symtab *symtab, u32 index)
{
	GElf_Sym sym;

	return read_entry(symtab, index, &sym) ? sym : (GElf_Sym){};
}

const char *symtab_code_name(const struct symtab *symtab, u32 index)
{
	GElf_Sym sym = symtab_entry(symtab, index);

	return is_code(symtab, &sym) ? name_at(symtab, sym.st_name) : NULL;
}

const char *symtab_name(const struct symtab *symtab, u32 index)
{
	return name_at(symtab, symtab_entry(symtab, index).st_name);
}

/*
 * Orders the names of one function, so that the first is the one a programmer would have called,
 * and is the same in .symtab and .dynsym: "free" before "cfree" and "__libc_free".
 */
static int compare_aliases(const struct symtab *symtab, u32 index_a, u32 index_b)
{
	int bind_a = GELF_ST_BIND(symtab_entry(symtab, index_a).st_info);
	int bind_b = GELF_ST_BIND(symtab_entry(symtab, index_b).st_info);
	const char *a = symtab_name(symtab, index_a);
	const char *b = symtab_name(symtab, index_b);
	int order = compare(!*a, !*b);

	order = order ?: compare(bind_a == STB_LOCAL, bind_b == STB_LOCAL);
	order = order ?: compare(strspn(a, "_"), strspn(b, "_"));
	order = order ?: compare(bind_a == STB_WEAK, bind_b == STB_WEAK);
	order = order ?: compare(strcspn(a, "@"), strcspn(b, "@"));
	return order ?: strcmp(a, b);
}

/* Chooses among @last and the ranges before it that have the same start and at least @min_size. */
static const struct range *best_alias(const struct symtab *symtab, const struct range *last,
				      u64 min_size)
{
	size_t before = min((size_t)(last - symtab->ranges.items), (size_t)MAX_ALIASES);
	const struct range *best = last;

	for (size_t back = 1; back <= before && (last - back)->start == last->start; back++) {
		const struct range *alias = last - back;

		if (alias->size >= min_size &&
		    compare_aliases(symtab, alias->value, best->value) < 0)
			best = alias;
	}
	return best;
}

bool symtab_find(const struct symtab *symtab, u64 address, struct symbol *symbol)
{
	const struct range *range = ranges_find(&symtab->ranges, address);

	if (!range)
		return false;
	range = best_alias(symtab, range, address - range->start + 1);
	*symbol = (struct symbol){ symtab_name(symtab, range->value), range->start, range->size };
	return symbol->name[0];
}

bool symtab_function_value(const struct symtab *symtab, u64 address, u64 *value)
{
	const struct range *range = ranges_find(&symtab->ranges, address);
	GElf_Sym sym = range ? symtab_entry(symtab, range->value) : (GElf_Sym){};

	*value = sym.st_value;
	return GELF_ST_TYPE(sym.st_info) != STT_NOTYPE;
}

u32 symtab_index_of(const struct symtab *symtab, const struct symbol *symbol)
{
	size_t rank = ranges_rank(&symtab->ranges, symbol->start);
	const struct range *range = rank ? &symtab->ranges.items[rank - 1] : NULL;
	const struct range *sized = ranges_find(&symtab->ranges, symbol->start + symbol->size - 1);

	if (sized && sized->start == symbol->start)
		return best_alias(symtab, sized, symbol->size)->value;
	return range && range->start == symbol->start ? best_alias(symtab, range, 0)->value : 0;
}

bool symtab_find_label(const struct symtab *symtab, u64 address, struct symbol *symbol)
{
	size_t rank = ranges_rank(&symtab->ranges, address);
	const struct elf_section *section;
	const struct range *range;
	GElf_Sym sym;
	u64 end;

	if (!rank)
		return false;
	range = best_alias(symtab, &symtab->ranges.items[rank - 1], 0);
	sym = symtab_entry(symtab, range->value);
	section = section_of(symtab, &sym);
	if (range->size || !section)
		return false;
	end = section->header.sh_addr + section->header.sh_size;
	if (rank < symtab->ranges.count)
		end = min(end, symtab->ranges.items[rank].start);
	*symbol = (struct symbol){ symtab_name(symtab, range->value), range->start,
				   end - range->start };
	return address < end && symbol->name[0];
}

bool symtab_find_name(const struct symtab *symtab, const char *name, struct symbol *symbol)
{
	array_for_each(range, &symtab->ranges) {
		*symbol = (struct symbol){ symtab_name(symtab, range->value), range->start,
					   range->size };
		if (!strcmp(symbol->name, name))
			return true;
	}
	return false;
}
