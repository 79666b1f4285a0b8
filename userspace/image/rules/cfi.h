/* SPDX-License-Identifier: GPL-2.0-only */
/* DWARF call frame information: the rule for an address, from .eh_frame or .debug_frame. */
#ifndef IMAGE_RULES_CFI_H
#define IMAGE_RULES_CFI_H

#include "image/rules/fde.h"
#include "image/rules/rule_builder.h"

struct cfi {
	const struct arch *arch;
	enum rule_origin origin;
	struct fde_index index;
	void *inflated; /* the table, if it is compressed in the file */
};

/* Each returns 1 with a table, 0 if there is none that can be used, or -ENOMEM. */
int cfi_open_eh_frame(struct elf_file *file, struct cfi **cfi);
int cfi_open_debug_frame(struct elf_file *file, struct cfi **cfi);
int cfi_open_jitdump(u16 machine, const struct span *eh_frame, struct cfi **cfi);

void cfi_close(struct cfi *cfi);

/* As fde_find(). Any thread may call this and cfi_row(). */
bool cfi_bounds(const struct cfi *cfi, u64 address, struct fde_bounds *bounds);

/* Fills in @builder and returns 1. Returns 0 if no usable row covers @address. */
int cfi_row(const struct cfi *cfi, u64 address, struct rule_builder *builder);

#endif
