/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A library that is mapped from inside another file, as from an APK. It is stored there whole and
 * uncompressed, from a page boundary on, so the archive's own format does not matter. Its path is
 * that of the archive, ARCHIVE_SEPARATOR and its name, as on Android.
 */
#ifndef IMAGE_ELF_ARCHIVE_H
#define IMAGE_ELF_ARCHIVE_H

#include <limits.h>

#include "base/types.h"

#define ARCHIVE_SEPARATOR "!/"

struct archive_member {
	u64 start;
	u64 size;
	char name[NAME_MAX + 1]; /* from a zip or tar header, or else its offset */
};

/* Finds the 64-bit ELF file within @fd that has code in the @size bytes at @offset. */
bool archive_member_at(int fd, u64 offset, u64 size, struct archive_member *member);

/* Finds the ELF file within @fd that has this name. */
bool archive_member_named(int fd, const char *name, struct archive_member *member);

/* Returns a descriptor of a copy in memory, with the archive's modification time, or -1. */
int archive_extract(int fd, const struct archive_member *member);

#endif
