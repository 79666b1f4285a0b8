/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where a frame keeps its caller's state, in terms that hold in every call of the function. One
 * call's addresses do not tell that: after "and $-64,%rsp" the distance from SP to the CFA varies,
 * and two slots may hold the same value by chance. The emulation from the function's entry does.
 */
#ifndef VALIDATE_FRAME_LAYOUT_H
#define VALIDATE_FRAME_LAYOUT_H

#include "validate/rule_check.h"

/* Is there an emulation, and does its SP fit the real one? The others need that. */
bool frame_layout_is_known(const struct rule_check *check);

/* Sets the truth of @blame to the CFA, by the register @preferred if that will do. */
void frame_layout_find_cfa(const struct rule_check *check, u8 preferred, struct blame *blame);

/* The slot or register that holds the value which @reg had on entry; the base is NO_REG if none. */
struct symbolic_value frame_layout_find(const struct rule_check *check, u8 reg, u64 value,
					u64 mask);

/* Is it certain that the value which @reg had on entry is not in the slot at @address? */
bool frame_layout_excludes_slot(const struct rule_check *check, u8 reg, u64 address);

/* The same for the register @holder. */
bool frame_layout_excludes_register(const struct rule_check *check, u8 reg, u8 holder);

#endif
