/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a function has done so far, read from its instructions. This gives the frame of a function
 * that never returns, or that leaves only by an indirect jump.
 */
#ifndef UNWIND_CODE_EMULATE_ENTRY_H
#define UNWIND_CODE_EMULATE_ENTRY_H

#include "unwind/code/emulate_return.h"

/* Finds a path from @entry to @address, and gives the state at its end. False if there is none. */
bool emulate_entry(const struct code_view *code, u64 entry, u64 address, struct emulation *state);

#endif
