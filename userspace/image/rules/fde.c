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
	default:
		cursor_fail(cur);
		return 0;
	}
}

static u64 read_pointer(struct cursor *cur, u8 encoding, const struct span *section)
{
	u64 here = section->address + (cur->pos - section->data);
	u64 value = read_number(cur, encoding);

	switch (encoding & ~FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return value;
	case DW_EH_PE_pcrel:
		return here + value;
	default:
		cursor_fail(cur);
		return 0;
	}
}

/* Returns 0 with an entry. *@next stays as it was if no entry can follow. */
static int read_entry(const struct fde_index *index, u64 offset, u64 *next, Dwarf_CFI_Entry *entry)
{
	static const u8 ident[EI_NIDENT] = { [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB };
	Elf_Data data = { .d_buf = (void *)index->frames.data, .d_size = index->frames.size };

	if (offset >= data.d_size)
		return 1;
	return dwarf_next_cfi(ident, &data, index->is_eh_frame, offset, next, entry);
}

/* How the entries that share the CIE at @offset write their addresses. */
static u8 address_encoding(const struct fde_index *index, u64 offset)
{
	Dwarf_CFI_Entry entry;
	struct cursor cur;
	u64 next;

	if (read_entry(index, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	if (entry.cie.augmentation[0] != 'z')
		return DW_EH_PE_absptr;
	cur = cursor_over(entry.cie.augmentation_data, entry.cie.augmentation_data_size);
	for (const char *letter = entry.cie.augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&cur);
		if (*letter == 'L')
			cursor_u8(&cur);
		else if (*letter == 'P')
			read_number(&cur, cursor_u8(&cur));
	}
	return DW_EH_PE_absptr;
}

static bool read_bounds(const struct fde_index *index, const Dwarf_CFI_Entry *entry, u64 *start,
			u64 *size)
{
	struct cursor cur;
	u8 encoding;

	if (dwarf_cfi_cie_p(entry) || entry->fde.end < entry->fde.start)
		return false;
	encoding = address_encoding(index, entry->fde.CIE_pointer);
	cur = cursor_over(entry->fde.start, entry->fde.end - entry->fde.start);
	*start = read_pointer(&cur, encoding, &index->frames);
	*size = read_number(&cur, encoding);
	return !cur.failed && *size && *size <= UINT64_MAX - *start;
}

int fde_index_scan(struct fde_index *index, const struct span *frames, bool is_eh_frame)
{
	index->frames = *frames;
	index->is_eh_frame = is_eh_frame;
	for (u64 offset = 0, next = 0;; offset = next) {
		Dwarf_CFI_Entry entry;
		int ret = read_entry(index, offset, &next, &entry);
		u64 start, size;

		if (ret > 0 || next <= offset)
			break;
		/* The linker leaves the entries of functions that it dropped at address 0. */
		if (!ret && read_bounds(index, &entry, &start, &size) && start &&
		    !ranges_add(&index->scanned, start, size, 0))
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
	u64 address = read_pointer(&cur, frames_encoding, header);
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
	u64 start, size, next;
	Dwarf_CFI_Entry entry;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (search_cell(table, middle, 0) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < count)
		bounds->next = search_cell(table, low, 0);
	if (low &&
	    !read_entry(index, search_cell(table, low - 1, 1) - index->frames.address, &next,
			&entry) &&
	    read_bounds(index, &entry, &start, &size) && start <= address) {
		bounds->start = start;
		bounds->end = start + size;
	}
}

static void search_scanned(const struct ranges *ranges, u64 address, struct fde_bounds *bounds)
{
	size_t rank = ranges_rank(ranges, address);

	if (rank < ranges->count)
		bounds->next = ranges->items[rank].start;
	if (rank) {
		bounds->start = ranges->items[rank - 1].start;
		bounds->end = bounds->start + ranges->items[rank - 1].size;
	}
}

bool fde_find(const struct fde_index *index, u64 address, struct fde_bounds *bounds)
{
	*bounds = (struct fde_bounds){ .next = UINT64_MAX };
	if (index->search_table.size)
		search_header(index, address, bounds);
	else
		search_scanned(&index->scanned, address, bounds);
	return address < bounds->end;
}
