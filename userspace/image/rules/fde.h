/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The entries (FDEs) of an .eh_frame or .debug_frame section: finding the one for an address, and
 * reading its header. In stripped code their bounds are all that we know of functions.
 */
#ifndef IMAGE_RULES_FDE_H
#define IMAGE_RULES_FDE_H

#include "base/range.h"
#include "image/elf/elf.h"

struct fde_index {
	struct span frames;
	bool is_eh_frame;
	bool is_32_bit; /* set by the caller */
	struct span search_table; /* from .eh_frame_hdr; its address is that of the header */
	struct ranges scanned; /* if there is no such table; the values are offsets in @frames */
};

/* The entries on either side of an address. */
struct fde_bounds {
	u64 start; /* of the last that starts at or before it, or 0 */
	u64 end;
	u64 offset; /* of that entry in the section */
	u64 next; /* the start of the one after that, or UINT64_MAX */
};

/* These fill in an index that is otherwise zeroed, and return 1 if there is a table, 0 if not, or -ENOMEM. */
int fde_index_eh_frame(struct fde_index *index, const struct elf_file *file);
int fde_index_scan(struct fde_index *index, const struct span *frames, bool is_eh_frame);

void fde_index_free(struct fde_index *index);

/* Always fills in @bounds. Returns true if they contain @address. */
bool fde_find(const struct fde_index *index, u64 address, struct fde_bounds *bounds);

/* The same for a sorted list of entries. */
struct fde_bounds fde_bounds_in(const struct ranges *entries, u64 address);

/* Lists the code that each entry covers, with its offset as the value. Returns 0 or -ENOMEM. */
int fde_index_list(const struct fde_index *index, struct ranges *entries);

/**
 * struct fde - an entry, with what it inherits from its CIE
 * @start: the first address that it covers
 * @end: the address after its last
 * @lsda: the address of its table of landing pads, or 0
 * @section: the section that holds it
 * @initial_instructions: those of the CIE
 * @instructions: its own
 * @code_alignment: the unit of an advance
 * @data_alignment: the unit of an offset
 * @return_column: the register whose rule gives the return address
 * @address_encoding: DW_EH_PE_*
 * @signal: it describes a signal frame
 */
struct fde {
	u64 start;
	u64 end;
	u64 lsda;
	struct span section;
	struct cursor initial_instructions;
	struct cursor instructions;
	u64 code_alignment;
	s64 data_alignment;
	u64 return_column;
	u8 address_encoding;
	bool signal;
};

/* False if there is no FDE at @offset, or it is damaged. */
bool fde_read(const struct fde_index *index, u64 offset, struct fde *fde);

/* Reads a DW_EH_PE_* number from a cursor in @section. Zero is a null pointer in any encoding. */
u64 eh_read_pointer(struct cursor *cur, u8 encoding, const struct span *section);

#endif
