// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "image/rules/fde.h"
#include "validate/static/edges.h"

/* struct alt_instr grew with 5d1dd961e743 ("x86/alternatives: Add alt_instr.flags"). */
static const u8 alt_instr_sizes[] = { 12, 14 };

/* Returns 1 if every entry makes sense with this size, 0 if not, or -ENOMEM. */
static int read_alternatives(struct alternatives *alternatives, const struct elf_file *file,
			     const struct span *section, size_t entry_size)
{
	alternatives->list.count = 0;
	for (u64 offset = 0; offset + entry_size <= section->size; offset += entry_size) {
		struct cursor cur = span_cursor(section, offset);
		u64 here = section->address + offset;
		const struct elf_section *text;
		struct alternative entry;

		entry.site = here + (s32)cursor_u32(&cur);
		entry.replacement = here + sizeof(u32) + (s32)cursor_u32(&cur);
		cursor_take(&cur, entry_size - 2 * sizeof(u32) - 2);
		entry.site_size = cursor_u8(&cur);
		entry.size = cursor_u8(&cur);
		text = elf_section_at(file, entry.site);
		if (!text || !(text->header.sh_flags & SHF_EXECINSTR) ||
		    entry.size > entry.site_size)
			return 0;
		if (entry.site_size && !array_push(&alternatives->list, entry))
			return -ENOMEM;
	}
	return 1;
}

int alternatives_load(struct alternatives *alternatives, const struct elf_file *file)
{
	const struct elf_section *section = elf_section_named(file, ".altinstructions");
	int ret = 0;

	for (size_t i = 0; section && !ret && i < ARRAY_SIZE(alt_instr_sizes); i++)
		if (section->bytes.size % alt_instr_sizes[i] == 0)
			ret = read_alternatives(alternatives, file, &section->bytes,
						alt_instr_sizes[i]);
	if (ret <= 0)
		return ret;
	array_for_each(entry, &alternatives->list)
		if (!ranges_add(&alternatives->sites, entry->site, entry->site_size,
				entry - alternatives->list.items))
			return -ENOMEM;
	return ranges_sort(&alternatives->sites) ? 0 : -ENOMEM;
}

void alternatives_free(struct alternatives *alternatives)
{
	array_free(&alternatives->list);
	ranges_free(&alternatives->sites);
}

/* The format is that of parse_lsda_header() in libgcc's unwind-c.c. */
int landing_pads_load(struct ranges *calls, const struct elf_file *file, u64 lsda, u64 start)
{
	struct cursor cur = elf_cursor_at(file, lsda), table;
	const struct span section = { cur.pos, cursor_left(&cur), lsda };
	u8 encoding;

	/* Landing pads with a base of their own lie in another part of the function. */
	if (!lsda || cursor_u8(&cur) != DW_EH_PE_omit)
		return 0;
	if (cursor_u8(&cur) != DW_EH_PE_omit)
		cursor_varint(&cur);
	encoding = cursor_u8(&cur);
	table = cursor_split(&cur, cursor_varint(&cur));
	while (cursor_left(&table)) {
		u64 offset = eh_read_pointer(&table, encoding, &section);
		u64 size = eh_read_pointer(&table, encoding, &section);
		u64 pad = eh_read_pointer(&table, encoding, &section);

		cursor_varint(&table);
		if (!table.failed && pad && !ranges_add(calls, start + offset, size, pad))
			return -ENOMEM;
	}
	return ranges_sort(calls) ? 0 : -ENOMEM;
}
