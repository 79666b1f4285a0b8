/* SPDX-License-Identifier: GPL-2.0-only */
/* One function of JIT code, in one place and from one time on. */
#ifndef IMAGE_JIT_JIT_CODE_H
#define IMAGE_JIT_JIT_CODE_H

#include "image/jit/jit_names.h"

struct jit_code {
	u64 start;
	u64 size;
	u64 time;
	u64 serial; /* orders code that has the same @time: the later one wins */
	enum jit_origin origin;
	bool expired; /* for the sweep */
	bool unmapped; /* at the last sweep */
	const struct jit_producer *producer; /* or NULL */
	struct jit_unwind *unwind; /* made on first use */
	const u8 *details;
	size_t details_size;
	char name[];
};

/* NULL if memory ran out. */
struct jit_code *jit_code_new(const struct jit_record *record, u64 time, u64 serial);
void jit_code_free(struct jit_code *code);

#endif
