// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "image/rules/fde.h"

#define FORMAT_MASK 0x0f
#define SEARCH_ENTRY_SIZE (2 * sizeof(s32))

static u64 read_number(struct cursor *cur, u8 encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cur);
	case DW_EH_PE_udata4:
		return cursor_u32(cur);
	case DW_EH_PE_sdata4:
		return (s32)cursor_u32(cur);
	case DW_EH_PE_udata2:
		return cursor_u16(cur);
	case DW_EH_PE_sdata2:
		return (s16)cursor_u16(cur);
	case DW_EH_PE_uleb128:
		return cursor_varint(cur);
	case DW_EH_PE_sleb128:
		return cursor_signed_varint(cur);
	default:
		cursor_fail(cur);
		return 0;
	}
}

u64 eh_read_pointer(struct cursor *cur, u8 encoding, const struct span *section)
{
	u64 here = section->address + (cur->pos - section->data);
	u64 value = read_number(cur, encoding);

	switch (encoding & ~FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return value;
	case DW_EH_PE_pcrel:
		return value ? here + value : 0;
	default:
		cursor_fail(cur);
		return 0;
	}
}

/* Returns 0 with an entry. *@next stays as it was if no entry can follow. */
static int read_entry(const struct fde_index *index, u64 offset, u64 *next, Dwarf_CFI_Entry *entry)
{
	const u8 ident[EI_NIDENT] = {
		[EI_CLASS] = index->is_32_bit ? ELFCLASS32 : ELFCLASS64, [EI_DATA] = ELFDATA2LSB
	};
	Elf_Data data = { .d_buf = (void *)index->frames.data, .d_size = index->frames.size };

	if (offset >= data.d_size)
		return 1;
	return dwarf_next_cfi(ident, &data, index->is_eh_frame, offset, next, entry);
}

/* Gives a size to an encoding that has that of a pointer. */
static u8 sized(const struct fde_index *index, u8 encoding)
{
	return index->is_32_bit && (encoding & FORMAT_MASK) == DW_EH_PE_absptr ?
		       encoding | DW_EH_PE_udata4 :
		       encoding;
}

/* Returns the encoding of the LSDA pointer. Letters after one that we do not know are ignored. */
static u8 read_augmentation(const struct fde_index *index, const Dwarf_CIE *cie, struct fde *fde)
{
	struct cursor cur = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
	u8 lsda_encoding = DW_EH_PE_omit;

	for (const char *letter = cie->augmentation; *letter && strchr("zRLPSBG", *letter);
	     letter++) {
		if (*letter == 'R')
			fde->address_encoding = cursor_u8(&cur);
		else if (*letter == 'L')
			lsda_encoding = cursor_u8(&cur);
		else if (*letter == 'P')
			read_number(&cur, sized(index, cursor_u8(&cur)));
		fde->signal |= *letter == 'S';
	}
	fde->address_encoding = sized(index, fde->address_encoding);
	return sized(index, lsda_encoding);
}

static bool parse_fde(const struct fde_index *index, const Dwarf_CFI_Entry *entry, struct fde *fde)
{
	struct cursor *cur = &fde->instructions, extra;
	const Dwarf_CIE *cie;
	Dwarf_CFI_Entry parent;
	u8 lsda_encoding;
	u64 next;

	if (dwarf_cfi_cie_p(entry) || entry->fde.end < entry->fde.start ||
	    read_entry(index, entry->fde.CIE_pointer, &next, &parent) || !dwarf_cfi_cie_p(&parent))
		return false;
	cie = &parent.cie;
	if (cie->initial_instructions_end < cie->initial_instructions)
		return false;
	*fde = (struct fde){
		.section = index->frames,
		.initial_instructions = { cie->initial_instructions,
					  cie->initial_instructions_end },
		.instructions = { entry->fde.start, entry->fde.end },
		.code_alignment = cie->code_alignment_factor,
		.data_alignment = cie->data_alignment_factor,
		.return_column = cie->return_address_register,
	};
	lsda_encoding = read_augmentation(index, cie, fde);
	fde->start = eh_read_pointer(cur, fde->address_encoding, &index->frames);
	fde->end = fde->start + read_number(cur, fde->address_encoding);
	extra = cursor_split(cur, cie->augmentation[0] == 'z' ? cursor_varint(cur) : 0);
	if (lsda_encoding != DW_EH_PE_omit)
		fde->lsda = eh_read_pointer(&extra, lsda_encoding, &index->frames);
	return !cur->failed && fde->end >= fde->start;
}

bool fde_read(const struct fde_index *index, u64 offset, struct fde *fde)
{
	Dwarf_CFI_Entry entry;
	u64 next;

	return !read_entry(index, offset, &next, &entry) && parse_fde(index, &entry, fde);
}

/* After a damaged entry, whose length cannot be trusted, it looks for the next FDE in each word. */
int fde_index_scan(struct fde_index *index, const struct span *frames, bool is_eh_frame)
{
	bool lost = false;

	index->frames = *frames;
	index->is_eh_frame = is_eh_frame;
	for (u64 offset = 0, next = 0; offset < min(frames->size, (size_t)UINT32_MAX);
	     offset = lost ? offset + sizeof(u32) : next) {
		Dwarf_CFI_Entry entry;
		int ret = read_entry(index, offset, &next, &entry);
		struct fde fde;

		if (ret > 0 && !lost)
			break;
		if (!ret && dwarf_cfi_cie_p(&entry))
			continue;
		lost = ret || !parse_fde(index, &entry, &fde);
		/* The linker leaves the entries of functions that it dropped at address 0. */
		if (!lost && fde.start && fde.end > fde.start &&
		    !ranges_add(&index->scanned, fde.start, fde.end - fde.start, offset))
			return -ENOMEM;
	}
	return ranges_sort(&index->scanned) ? index->scanned.count > 0 : -ENOMEM;
}

/* Finds .eh_frame and its search table as the run-time unwinder does, without section headers. */
static void read_header(struct fde_index *index, const struct elf_file *file,
			const struct span *header)
{
	struct cursor cur = span_cursor(header, 0);
	u8 version = cursor_u8(&cur);
	u8 frames_encoding = cursor_u8(&cur);
	u8 count_encoding = cursor_u8(&cur);
	u8 table_encoding = cursor_u8(&cur);
	u64 address = eh_read_pointer(&cur, frames_encoding, header);
	struct cursor frames = elf_cursor_at(file, address);
	const u8 *table;
	u64 count;

	if (cur.failed || version != 1)
		return;
	index->frames = (struct span){ frames.pos, cursor_left(&frames), address };
	count = read_number(&cur, count_encoding);
	table = cursor_take_array(&cur, count, SEARCH_ENTRY_SIZE);
	if (!cur.failed && table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		index->search_table =
			(struct span){ table, count * SEARCH_ENTRY_SIZE, header->address };
}

int fde_index_eh_frame(struct fde_index *index, const struct elf_file *file)
{
	const struct elf_segment *header = elf_segment_of_type(file, PT_GNU_EH_FRAME);
	const struct elf_section *section = elf_section_named(file, ".eh_frame");

	index->is_eh_frame = true;
	if (header)
		read_header(index, file, &header->bytes);
	if (index->search_table.size && index->frames.size)
		return 1;
	index->search_table.size = 0;
	return fde_index_scan(index, section ? &section->bytes : &index->frames, true);
}

void fde_index_free(struct fde_index *index)
{
	ranges_free(&index->scanned);
}

/* Column 0 is the start of a function, and column 1 the address of its entry. */
static u64 search_cell(const struct span *table, size_t row, size_t column)
{
	struct cursor cur = span_cursor(table, row * SEARCH_ENTRY_SIZE + column * sizeof(s32));

	return table->address + (s32)cursor_u32(&cur);
}

static void search_header(const struct fde_index *index, u64 address, struct fde_bounds *bounds)
{
	const struct span *table = &index->search_table;
	size_t count = table->size / SEARCH_ENTRY_SIZE;
	size_t low = 0, high = count;
	struct fde fde;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (search_cell(table, middle, 0) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < count)
		bounds->next = search_cell(table, low, 0);
	if (!low)
		return;
	bounds->offset = search_cell(table, low - 1, 1) - index->frames.address;
	if (fde_read(index, bounds->offset, &fde) && fde.start <= address && fde.end > fde.start) {
		bounds->start = fde.start;
		bounds->end = fde.end;
	}
}

struct fde_bounds fde_bounds_in(const struct ranges *entries, u64 address)
{
	struct fde_bounds bounds = { .next = UINT64_MAX };
	size_t rank = ranges_rank(entries, address);

	if (rank < entries->count)
		bounds.next = entries->items[rank].start;
	if (rank) {
		bounds.start = entries->items[rank - 1].start;
		bounds.end = bounds.start + entries->items[rank - 1].size;
		bounds.offset = entries->items[rank - 1].value;
	}
	return bounds;
}

bool fde_find(const struct fde_index *index, u64 address, struct fde_bounds *bounds)
{
	*bounds = (struct fde_bounds){ .next = UINT64_MAX };
	if (index->search_table.size)
		search_header(index, address, bounds);
	else
		*bounds = fde_bounds_in(&index->scanned, address);
	return address < bounds->end;
}

/* A damaged entry is taken to cover all up to the next one. */
static bool list_search_row(const struct fde_index *index, size_t row, struct ranges *entries)
{
	const struct span *table = &index->search_table;
	u64 start = search_cell(table, row, 0), end = start + 1;
	u64 offset = search_cell(table, row, 1) - index->frames.address;
	struct fde fde;

	if (fde_read(index, offset, &fde) && fde.start == start)
		end = fde.end;
	else if ((row + 1) * SEARCH_ENTRY_SIZE < table->size)
		end = max(end, search_cell(table, row + 1, 0));
	return end == start || ranges_add(entries, start, end - start, offset);
}

int fde_index_list(const struct fde_index *index, struct ranges *entries)
{
	for (size_t row = 0; row < index->search_table.size / SEARCH_ENTRY_SIZE; row++)
		if (!list_search_row(index, row, entries))
			return -ENOMEM;
	array_for_each(entry, &index->scanned)
		if (!ranges_add(entries, entry->start, entry->size, entry->value))
			return -ENOMEM;
	return ranges_sort(entries) ? 0 : -ENOMEM;
}
