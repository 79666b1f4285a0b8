/* SPDX-License-Identifier: GPL-2.0-only */
/* Linking an object file or a kernel module by itself, so that it can be read like a program. */
#ifndef IMAGE_ELF_RELOCATE_H
#define IMAGE_ELF_RELOCATE_H

#include "image/elf/elf.h"

/*
 * Opens a copy of the file in @bytes. In an object file, it gives each allocated section its file
 * offset as its address, moves the symbols, applies the relocations, and adds one segment for the
 * whole file. Undefined symbols lie just past its end. Returns as elf_file_adopt().
 */
int elf_open_relocated(const struct span *bytes, struct elf_file **file);

#endif
