/* SPDX-License-Identifier: GPL-2.0-only */
/* Edges of control flow that no instruction shows: the kernel's alternatives, and landing pads. */
#ifndef VALIDATE_STATIC_EDGES_H
#define VALIDATE_STATIC_EDGES_H

#include "image/elf/elf.h"
#include "base/range.h"

/* The kernel may put @size bytes from @replacement in the place of @site_size bytes at @site. */
struct alternative {
	u64 site;
	u64 replacement;
	u8 site_size;
	u8 size;
};

struct alternatives {
	ARRAY(struct alternative) list;
	struct ranges sites; /* the values are indexes into @list */
};

/* Fills in a zeroed struct. Returns 0 or -ENOMEM. */
int alternatives_load(struct alternatives *alternatives, const struct elf_file *file);
void alternatives_free(struct alternatives *alternatives);

/* Lists the calls of the function at @start that may throw, with the offsets of their landing pads. */
int landing_pads_load(struct ranges *calls, const struct elf_file *file, u64 lsda, u64 start);

#endif
