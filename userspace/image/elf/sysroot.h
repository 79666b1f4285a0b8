/* SPDX-License-Identifier: GPL-2.0-only */
/* An index by build ID of the ELF files under a directory, which is built on first use. */
#ifndef IMAGE_ELF_SYSROOT_H
#define IMAGE_ELF_SYSROOT_H

#include "base/types.h"

struct sysroot;

/* Returns NULL if memory ran out. */
struct sysroot *sysroot_new(const char *directory);
void sysroot_free(struct sysroot *sysroot);

const char *sysroot_directory(const struct sysroot *sysroot);

/*
 * Finds the next file, in path order, whose build ID has the same first bytes as @id. Start with
 * *@position at 0. Thread-safe. Returns 1, 0 if there are no more, or -ENOMEM.
 */
int sysroot_next(struct sysroot *sysroot, const u8 *id, size_t size, size_t *position,
		 const char **path);

#endif
