/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading the instructions around an address. */
#ifndef UNWIND_CODE_CODE_VIEW_H
#define UNWIND_CODE_CODE_VIEW_H

#include "image/kernel/kernel_code.h"
#include "unwind/pc_info.h"

/* The instructions around a pc_info, in a file or in the kernel. */
struct code_view {
	const struct arch *arch;
	const struct kernel_code *kernel;
	u64 time;
	const u8 *text;
	u64 start;
	size_t size;
	u64 function_start; /* both 0 if the function is not known */
	u64 function_end;
	struct decode_cache *decode_cache; /* optional */
};

/* Addresses are in the terms of @info->address. @kernel is needed only for a pc_info in the kernel. */
struct code_view code_view_of(struct pc_cache *pc_cache, const struct pc_info *info,
			      const struct kernel_code *kernel, u64 time);
bool code_view_decode(const struct code_view *code, u64 address, struct insn *insn);

static inline bool code_view_holds(const struct code_view *code, u64 address)
{
	return address >= code->function_start && address < code->function_end;
}

#endif
