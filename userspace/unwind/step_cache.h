/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A hop is all that the ordinary step from one return address needs, in half a cache line: the
 * address has passed its checks, and the next one lies at a fixed distance from SP or the frame
 * pointer. Nearly every frame of every stack is such a one.
 *
 * Hops only save time. A walk gives the same frames with them as without.
 */
#ifndef UNWIND_STEP_CACHE_H
#define UNWIND_STEP_CACHE_H

#include "base/types.h"

/* The fuzzers have so few that addresses compete for them. */
#ifndef NR_HOPS
#define NR_HOPS 16384
#endif

enum hop_kind {
	HOP_NEVER, /* the address is no plain return address */
	HOP_ROOT,
	HOP_LAST, /* the step from here is not an ordinary one */
	HOP_RULE_FROM_SP,
	HOP_RULE_FROM_FP,
	HOP_FRAME_POINTER,
};

/**
 * struct hop - the step from a return address
 * @address: the return address
 * @mapping: the one that held its call
 * @site: that of the call
 * @cfa_offset: from SP or the frame pointer
 * @return_offset: from the CFA to the next return address
 * @fp_offset: from the CFA to the caller's frame pointer, or 0 if that is unchanged
 * @kind: enum hop_kind
 * @in_jit: @site holds only for a time
 * @has_rule: @site has one
 */
struct hop {
	u64 address;
	const struct mapping *mapping;
	struct site *site;
	u16 cfa_offset;
	s16 return_offset;
	s16 fp_offset;
	u8 kind;
	bool in_jit : 1;
	bool has_rule : 1;
};

#endif
