/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether two mappings are of one file. */
#ifndef TRACE_FILE_ID_H
#define TRACE_FILE_ID_H

#include <string.h>

#include "base/hash.h"
#include "trace/record.h"

static inline bool file_id_equal(const struct file_id *a, const struct file_id *b)
{
	if (a->build_id_size || b->build_id_size)
		return a->build_id_size == b->build_id_size &&
		       !memcmp(a->build_id, b->build_id, a->build_id_size);
	return a->device == b->device && a->inode == b->inode && a->size == b->size &&
	       a->mtime_ns == b->mtime_ns && !strcmp(a->path, b->path);
}

static inline u64 file_id_hash(const struct file_id *id)
{
	u64 rest[] = { id->device, id->inode, id->size, id->mtime_ns, 0 };

	if (id->build_id_size)
		return hash_bytes(id->build_id, id->build_id_size);
	rest[ARRAY_SIZE(rest) - 1] = hash_bytes(id->path, strlen(id->path));
	return hash_bytes(rest, sizeof(rest));
}

#endif
