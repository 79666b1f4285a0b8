/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * .ARM.exidx, the unwind table of the Exception Handling ABI for the Arm Architecture.
 *
 * It has one rule for a whole function, which holds wherever that function makes a call, but not in
 * its prologue or epilogue. An entry has no size, and the linker merges equal neighbours, so the
 * table does not give the bounds of functions.
 */
#ifndef IMAGE_RULES_EXIDX_H
#define IMAGE_RULES_EXIDX_H

#include "image/elf/elf.h"
#include "image/rules/rule_builder.h"

/* False if the file has no entry for @address, or one that says "cannot unwind". */
bool exidx_rule(const struct elf_file *file, u64 address, struct rule_builder *builder);

#endif
