/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether a function has set up a frame pointer. A frame pointer that belongs to some caller passes every check
 * and yet skips frames, so the unwinder asks frame_state it is before it follows one.
 */
#ifndef UNWIND_PROLOGUE_H
#define UNWIND_PROLOGUE_H

#include "unwind/pc_info.h"

#define NO_RETURN_SLOT (UINT16_MAX - 1)

/* Judges by the rule if the address has one, else by its instructions. */
enum frame_state prologue_frame_state(struct pc_cache *cache, struct pc_info *info,
				      bool interrupted);

/* Where code without a rule will find its return address, above SP; or NO_RETURN_SLOT. */
u16 prologue_return_slot(struct pc_cache *cache, struct pc_info *info, bool interrupted);

/* Does @info call a function that makes no tail call, so that only that one can return there? */
bool callee_makes_no_tail_call(struct pc_cache *cache, struct pc_info *info);

#endif
