/* SPDX-License-Identifier: GPL-2.0-only */
/* The stubs that linkers write into a procedure linkage table. */
#ifndef ARCH_PLT_H
#define ARCH_PLT_H

#include "base/cursor.h"

/* What a stub may refer to: the bytes of .rela.plt or .rel.plt, and the address of the GOT. */
struct plt_tables {
	struct cursor relocations;
	u64 got;
};

/**
 * struct arch_plt - how to read a PLT; each cursor runs to the end of the section
 * @layout: finds the sizes of the header, which may be 0, and of each stub
 * @find_stub: where stubs differ in size, corrects the bounds of the one at @offset; else NULL
 * @got_slot: the address of the GOT slot through which the stub at @address jumps, or 0
 * @push_end: the offset after the push that this part of a stub or the header starts with, or 0
 * @pushed_before_header: the bytes that a stub has pushed when it jumps to this header; may be
 *	NULL
 * @push_size: the bytes that a push takes
 * @pushes_link_register: the header pushes the return address, and then overwrites its register
 */
struct arch_plt {
	void (*layout)(struct cursor section, u64 *header_size, u64 *stub_size);
	void (*find_stub)(struct cursor section, u64 offset, u64 *start, u64 *size);
	u64 (*got_slot)(struct cursor stub, u64 address, struct plt_tables tables);
	u64 (*push_end)(struct cursor stub);
	u8 (*pushed_before_header)(struct cursor header);
	u8 push_size;
	bool pushes_link_register;
};

#endif
