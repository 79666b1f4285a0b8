/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The shape of a function's frame. A frame pointer that belongs to some caller passes every check
 * and yet skips frames, so the unwinder asks whose it is before it follows one.
 */
#ifndef UNWIND_PROLOGUE_H
#define UNWIND_PROLOGUE_H

#include "unwind/pc_info.h"

#define NO_RETURN_SLOT (UINT16_MAX - 1)

/* Judges by the rule if the site has one, else by its instructions. */
enum site_frame shape_frame(struct site_cache *cache, struct site *site, bool interrupted);

/* Where code without a rule will find its return address, above SP; or NO_RETURN_SLOT. */
u16 shape_return_slot(struct site_cache *cache, struct site *site, bool interrupted);

/* Does a site call a function that makes no tail call, so that only that one can return there? */
bool shape_callee_stays(struct site_cache *cache, struct site *site);

#endif
