/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A large compressed section is inflated into a temporary file, which is then mapped. Like a plain
 * section, it takes memory only for the parts that are read.
 */
#ifndef IMAGE_ELF_INFLATE_TO_FILE_H
#define IMAGE_ELF_INFLATE_TO_FILE_H

#include "image/elf/elf.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/*
 * Inflates @from, a part of @file that is compressed by ELFCOMPRESS_* @type. Returns a mapping for
 * munmap(), or NULL if the result does not have @size bytes or there is no room for it.
 */
void *inflate_to_file(const struct elf_file *file, u32 type, struct cursor from, size_t size);

#endif
