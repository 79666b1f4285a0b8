/* SPDX-License-Identifier: GPL-2.0-only */
/* ELF files that are compressed as a whole: MiniDebugInfo, and the modules of distribution kernels. */
#ifndef IMAGE_ELF_COMPRESSED_H
#define IMAGE_ELF_COMPRESSED_H

#include "image/elf/elf.h"

/* Takes xz and zstd. Returns 1 with the inner file, 0 if there is none that can be read, or -ENOMEM. */
int elf_open_compressed(const struct span *packed, struct elf_file **file);

/* The same for .gnu_debugdata, which has the symbols that .dynsym lacks. */
int minidebug_open(const struct elf_file *binary, struct elf_file **file);

#endif
