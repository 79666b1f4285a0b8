/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The build-ID cache holds copies of the binaries that were sampled, so that a trace keeps its names
 * after a rebuild. It is one directory for each user, and the entries that were used longest ago
 * make room for new ones.
 */
#ifndef IMAGE_ELF_BUILD_ID_CACHE_H
#define IMAGE_ELF_BUILD_ID_CACHE_H

#include <limits.h>

#include "image/elf/excerpt.h"

#define BUILD_ID_CACHE_SIZE (1024 * MIB)

/*
 * Where the copy of a file is, if there is one. A file without a build ID goes by the rest of its
 * identity. Returns false if it has none, or if the cache is turned off.
 */
bool build_id_cache_path(const struct file_id *id, char path[PATH_MAX]);

/* The path of some other file in the cache's directory. Returns false if the cache is turned off. */
bool build_id_cache_named(const char *name, char path[PATH_MAX]);

/* Creates a file of mode 0600 that is to be renamed to @path. Returns as mkostemp() does. */
int build_id_cache_create(const char *path, char temporary[PATH_MAX + 8]);

/* Copies the file that @fd has open, unless it is there. Returns the bytes written, or an error. */
s64 build_id_cache_add(const struct file_id *id, int fd, needs_data_fn needs_data,
		       struct tracedec_error *err);

/* Removes entries until the rest fit in @size bytes. */
int build_id_cache_trim(u64 size, struct tracedec_error *err);

#endif
