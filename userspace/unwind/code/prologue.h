/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether a function has set up a frame pointer. One that belongs to some caller passes every check
 * and yet skips frames, so the unwinder asks whose it is before it follows one.
 */
#ifndef UNWIND_CODE_PROLOGUE_H
#define UNWIND_CODE_PROLOGUE_H

#include "unwind/pc_info.h"

/* Judges by the rule if the address has one, else by its instructions. */
enum frame_state prologue_frame_state(struct pc_cache *cache, struct pc_info *info,
				      bool interrupted);

#endif
