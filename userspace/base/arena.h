/* SPDX-License-Identifier: GPL-2.0-only */
/* Many small objects that never move and are freed together. A zeroed arena is empty. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/types.h"

struct arena {
	struct arena_block *blocks;
	u8 *next;
	size_t room;
	size_t bytes; /* the total size of the blocks */
};

/* Returns uninitialised memory that is aligned to 8 bytes, or NULL. */
void *arena_alloc(struct arena *arena, size_t size);

/* Returns a copy of @size bytes followed by a NUL, or NULL. */
void *arena_copy(struct arena *arena, const void *data, size_t size);

char *arena_strdup(struct arena *arena, const char *text);

/* Frees every object, and leaves the arena empty. */
void arena_free(struct arena *arena);

#endif
