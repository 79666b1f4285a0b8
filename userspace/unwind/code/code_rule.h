/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Unwind rules that are derived from a function's instructions, for code that has no unwind table
 * or a wrong one. Each is derived once for an address, and kept in its image or the pc_cache.
 */
#ifndef UNWIND_CODE_CODE_RULE_H
#define UNWIND_CODE_CODE_RULE_H

#include "unwind/pc_info.h"

enum code_direction {
	CODE_TO_RETURN, /* by following the code from the address to a return */
	CODE_FROM_ENTRY, /* by following it from the function's entry to the address */
	CODE_TO_EXIT, /* like CODE_TO_RETURN, but further and past indirect jumps */
	NR_CODE_DIRECTIONS,
};

enum code_confidence {
	/* The function's bounds are not known, so the path may have left it by a call that never returns. */
	CODE_UNBOUNDED,
	CODE_BOUNDED,
	CODE_CERTAIN, /* the path passes no call */
};

struct code_rule {
	enum code_confidence confidence;
	struct rule rule;
};

/* NULL if the code is not at hand or cannot be followed. @interrupted is as in an unwind_frame. */
const struct code_rule *code_rule_at(struct pc_cache *cache, const struct pc_info *info,
				     bool interrupted, enum code_direction direction);

/* The same from an @entry that is known because a call leads there. */
const struct code_rule *code_rule_from(struct pc_cache *cache, const struct pc_info *info,
				       bool interrupted, u64 entry);

struct table code_rule_table(void);

#endif
