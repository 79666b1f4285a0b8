/* SPDX-License-Identifier: GPL-2.0-only */
/* MiniDebugInfo: an xz-compressed ELF file in .gnu_debugdata, with the symbols that .dynsym lacks. */
#ifndef IMAGE_ELF_MINIDEBUG_H
#define IMAGE_ELF_MINIDEBUG_H

#include "image/elf/elf.h"

/* Returns 1 with the inner file, 0 if there is none that can be read, or -ENOMEM. */
int minidebug_open(const struct elf_file *binary, struct elf_file **file);

#endif
