/* SPDX-License-Identifier: GPL-2.0-only */
/* The ELF files anywhere under a directory, by build ID. The directory is walked when first searched. */
#ifndef IMAGE_ELF_SYSROOT_H
#define IMAGE_ELF_SYSROOT_H

#include "base/types.h"

struct sysroot;

/* @folder must outlive it. NULL if memory ran out. */
struct sysroot *sysroot_new(char *folder);
void sysroot_free(struct sysroot *sysroot);

/*
 * Gives the next file whose build ID starts like @id, in the order of their paths; *@place is 0 at
 * first. Any thread may call. Returns 1, 0 if there are no more, or -ENOMEM.
 */
int sysroot_next(struct sysroot *sysroot, const u8 *id, size_t size, size_t *place,
		 const char **path);

#endif
