/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The bounds of the entries (FDEs) of an .eh_frame or .debug_frame section. libdw evaluates their
 * rows but does not tell which function a row belongs to, and in stripped code that is all we know.
 */
#ifndef IMAGE_RULES_FDE_H
#define IMAGE_RULES_FDE_H

#include "base/range.h"
#include "image/elf/elf.h"

struct fde_index {
	struct span frames;
	bool is_eh_frame;
	struct span search_table; /* from .eh_frame_hdr; its address is that of the header */
	struct ranges scanned; /* if there is no such table */
};

/* The entries on either side of an address. */
struct fde_bounds {
	u64 start; /* of the last that starts at or before it, or 0 */
	u64 end;
	u64 next; /* the start of the one after that, or UINT64_MAX */
};

/* These fill in a zeroed index, and return 1 if there is a table, 0 if not, or -ENOMEM. */
int fde_index_eh_frame(struct fde_index *index, const struct elf_file *file);
int fde_index_scan(struct fde_index *index, const struct span *frames, bool is_eh_frame);

void fde_index_free(struct fde_index *index);

/* Always fills in @bounds. Returns true if they contain @address. */
bool fde_find(const struct fde_index *index, u64 address, struct fde_bounds *bounds);

#endif
