/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fast path of the unwinder. Nearly every step is an ordinary one: its return address has passed
 * the checks before, and the next one lies at a fixed distance from SP or the frame pointer. Such a
 * step is cached by its return address, in half a cache line. A step by a function's instructions
 * is ordinary too if it goes through the frame record, but its call is checked each time.
 *
 * Cached steps only save time. A walk gives the same frames with them as without.
 */
#ifndef UNWIND_STEP_CACHE_H
#define UNWIND_STEP_CACHE_H

#include "base/types.h"

/* The fuzzers have so few that addresses compete for them. */
#ifndef STEP_CACHE_SIZE
#define STEP_CACHE_SIZE 16384
#endif

enum cached_step_kind {
	CACHED_NOT_RETURN, /* the address is no plain return address */
	CACHED_ROOT,
	CACHED_SLOW_PATH, /* the step from here is not an ordinary one */
	CACHED_RULE_FROM_SP,
	CACHED_RULE_FROM_FP,
	CACHED_FRAME_POINTER,
	CACHED_CODE_FROM_SP, /* by the rule that the instructions up to the return give */
};

/**
 * struct cached_step - the step from a return address
 * @address: the return address
 * @mapping: the one that held its call
 * @info: the pc_info of the call
 * @cfa_offset: from SP or the frame pointer
 * @return_offset: from the CFA to the next return address
 * @fp_offset: from the CFA to the caller's frame pointer, or 0 if that is unchanged
 * @kind: enum cached_step_kind
 * @in_jit: @info holds only for a time
 * @has_rule: @info has a rule
 */
struct cached_step {
	u64 address;
	const struct mapping *mapping;
	struct pc_info *info;
	u16 cfa_offset;
	s16 return_offset;
	s16 fp_offset;
	u8 kind;
	bool in_jit : 1;
	bool has_rule : 1;
};

#endif
