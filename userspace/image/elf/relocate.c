// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "arch/relocation.h"
#include "image/elf/dwarf_sections.h"
#include "image/elf/relocate.h"

#define UNDEFINED_ALIGNMENT 16

static struct elf_section *section_at_index(const struct elf_file *file, u64 index)
{
	return index < file->sections.count ? &file->sections.items[index] : NULL;
}

static u64 undefined_address(const struct elf_file *file)
{
	return ALIGN_UP(file->bytes.size + 1, UNDEFINED_ALIGNMENT);
}

/* A section without contents, as the text of a debug file is, has no offset of its own. */
static void place_sections(struct elf_file *file)
{
	u64 end = undefined_address(file) + UNDEFINED_ALIGNMENT;

	array_for_each(section, &file->sections) {
		bool is_empty = section->header.sh_type == SHT_NOBITS;

		if (!(section->header.sh_flags & SHF_ALLOC))
			continue;
		section->header.sh_addr = is_empty ? end : section->header.sh_offset;
		section->bytes.address = section->header.sh_addr;
		end += is_empty ? section->header.sh_size : 0;
		gelf_update_shdr(section->handle, &section->header);
	}
}

static void move_symbols(struct elf_file *file, Elf_Data *symbols, Elf_Data *extended_indexes)
{
	Elf32_Word extended;
	GElf_Sym sym;

	for (int i = 1;
	     i < INT32_MAX && gelf_getsymshndx(symbols, extended_indexes, i, &sym, &extended);
	     i++) {
		const struct elf_section *section = section_at_index(
			file, sym.st_shndx == SHN_XINDEX ? extended : sym.st_shndx);

		if (sym.st_shndx == SHN_UNDEF || sym.st_shndx == SHN_COMMON)
			sym.st_value = undefined_address(file);
		else if (section && sym.st_shndx != SHN_ABS)
			sym.st_value += section->header.sh_addr;
		gelf_update_sym(symbols, i, &sym);
	}
}

static void apply(const struct relocation_type *type, u8 *place, u64 value)
{
	u64 mask = UINT64_MAX >> (64 - type->width) << type->low, word = 0;

	memcpy(&word, place, type->size);
	word = (word & ~mask) | (value >> type->shift << type->low & mask);
	memcpy(place, &word, type->size);
}

static int relocate_section(struct elf_file *file, const struct elf_section *section,
			    Elf_Data *symbols)
{
	struct elf_section *target = section_at_index(file, section->header.sh_info);
	Elf_Data *entries;
	struct span bytes;
	GElf_Rela entry;
	GElf_Sym sym;
	int ret;

	if (!target || !target->bytes.size)
		return 0;
	bytes = target->bytes;
	if (target->header.sh_flags & SHF_COMPRESSED) {
		ret = target->inflated ?
			      0 :
			      elf_section_inflate(file, target, &bytes, &target->inflated);
		if (ret <= 0)
			return ret;
		target->bytes = bytes;
		target->header.sh_flags &= ~(u64)SHF_COMPRESSED;
	}
	ret = elf_section_data(file, section, &entries);
	for (int i = 0; ret > 0 && i < INT32_MAX && gelf_getrela(entries, i, &entry); i++) {
		const struct relocation_type *type =
			arch_relocation_type(file->header.e_machine, GELF_R_TYPE(entry.r_info));
		struct cursor cur = span_cursor(&bytes, entry.r_offset);

		if (type && cursor_left(&cur) >= type->size &&
		    gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &sym))
			apply(type, (u8 *)cur.pos,
			      sym.st_value + entry.r_addend -
				      (type->pc_relative ? bytes.address + entry.r_offset : 0));
	}
	return min(ret, 0);
}

static int relocate(struct elf_file *file)
{
	const struct elf_segment whole = { .type = PT_LOAD, .flags = PF_X, .bytes = file->bytes };
	Elf_Data *symbols, *extended_indexes = NULL;
	int ret;

	file->segments.count = 0;
	if (!array_push(&file->segments, whole) ||
	    elf_section_data(file, elf_section_of_type(file, SHT_SYMTAB_SHNDX), &extended_indexes) <
		    0)
		return -ENOMEM;
	place_sections(file);
	ret = elf_section_data(file, elf_section_of_type(file, SHT_SYMTAB), &symbols);
	if (ret <= 0)
		return ret;
	move_symbols(file, symbols, extended_indexes);
	array_for_each(section, &file->sections)
		if (section->header.sh_type == SHT_RELA && relocate_section(file, section, symbols))
			return -ENOMEM;
	return 0;
}

int elf_open_relocated(const struct span *bytes, struct elf_file **file)
{
	void *copy = malloc(bytes->size);
	struct elf_file *object;
	int ret;

	if (!copy)
		return -ENOMEM;
	ret = elf_file_adopt(memcpy(copy, bytes->data, bytes->size), bytes->size, &object);
	if (ret)
		return ret;
	ret = object->header.e_type == ET_REL ? relocate(object) : 0;
	if (ret)
		elf_file_close(object);
	else
		*file = object;
	return ret;
}
