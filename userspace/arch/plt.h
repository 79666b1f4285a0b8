/* SPDX-License-Identifier: GPL-2.0-only */
/* The stubs that linkers write into a procedure linkage table. */
#ifndef ARCH_PLT_H
#define ARCH_PLT_H

#include "base/cursor.h"

/**
 * struct arch_plt - how to read a PLT; each cursor runs to the end of the section
 * @layout: finds the sizes of the header, which may be 0, and of each stub
 * @got_slot: the address of the GOT slot through which the stub at @address jumps, or 0.
 *	@relocations are the bytes of .rela.plt.
 * @push_end: the offset after the push that this part of a stub or the header starts with, or 0
 * @pushed_before_header: the bytes that a stub has pushed when it jumps to this header; may be
 *	NULL
 * @push_size: the bytes that a push takes
 */
struct arch_plt {
	void (*layout)(struct cursor section, u64 *header_size, u64 *stub_size);
	u64 (*got_slot)(struct cursor stub, u64 address, struct cursor relocations);
	u64 (*push_end)(struct cursor stub);
	u8 (*pushed_before_header)(struct cursor header);
	u8 push_size;
};

#endif
