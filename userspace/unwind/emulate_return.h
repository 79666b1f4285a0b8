/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a function is going to do, read from its instructions alone.
 *
 * However wrong its unwind rule may be, a function that works returns to its caller with the
 * caller's SP and registers. Following its code to a return therefore gives a second opinion on
 * the rule: it tells which of two frames is at fault, and what the rule should have been.
 */
#ifndef UNWIND_EMULATE_RETURN_H
#define UNWIND_EMULATE_RETURN_H

#include "image/kernel/kernel_code.h"
#include "unwind/emulate.h"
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
};

/* Addresses are in the terms of @info->address. @kernel is needed only for a pc_info in the kernel. */
struct code_view code_view_of(struct pc_cache *pc_cache, const struct pc_info *info,
			      const struct kernel_code *kernel, u64 time);
bool code_view_decode(const struct code_view *code, u64 address, struct insn *insn);

static inline bool code_view_holds(const struct code_view *code, u64 address)
{
	return address >= code->function_start && address < code->function_end;
}

/**
 * struct return_state - the state of a function as it returns
 * @returns: a way to a return was found
 * @assumed: that way passes a call, which may never return, or ends in a jump out of sight
 * @regs: the caller's registers, with the return address as the program counter. The base of
 *	each is a register, or NO_REG.
 */
struct return_state {
	bool returns;
	bool assumed;
	struct symbolic_value regs[MAX_REGS];
};

/* Follows the code from @address. Only with @may_assume does it look for an @assumed way too. */
void emulate_return(const struct code_view *code, u64 address, bool may_assume,
		    struct return_state *result);

#endif
