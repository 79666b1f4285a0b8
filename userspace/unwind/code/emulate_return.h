/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a function is going to do, read from its instructions alone.
 *
 * However wrong its unwind rule may be, a function that works returns to its caller with the
 * caller's SP and registers. Following its code to a return therefore gives a second opinion on
 * the rule: it tells which of two frames is at fault, and what the rule should have been.
 */
#ifndef UNWIND_CODE_EMULATE_RETURN_H
#define UNWIND_CODE_EMULATE_RETURN_H

#include "unwind/code/code_view.h"
#include "unwind/code/emulate.h"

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

/*
 * A longer search, which also ends at a tail call through a pointer and passes the jump of a
 * switch. It can mistake one for the other, so its result needs more evidence.
 */
void emulate_exit(const struct code_view *code, u64 address, bool after_call,
		  struct return_state *result);

#endif
