/* SPDX-License-Identifier: GPL-2.0-only */
/* What a file's DWARF says of a function that the compiler inlined, and that a uprobe so misses. */
#ifndef CAPTURE_UPROBES_INLINED_H
#define CAPTURE_UPROBES_INLINED_H

#include "image/elf/elf.h"

/* Finds a function into which @name was inlined. Returns 1, 0 or -ENOMEM. */
int inlined_find_caller(struct elf_file *file, const char *name, char *caller, size_t size);

/* The same for the function at @address, but only in its own unit, which is quick. */
int inlined_find_caller_at(struct elf_file *file, u64 address, char *caller, size_t size);

#endif
