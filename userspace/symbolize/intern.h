/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A table that all workers share, which keeps one copy of each distinct run of bytes.
 *
 * It is striped by hash, with one lock to a stripe and one stripe to a cache line. A copy never
 * moves, and is aligned to 8 bytes so that it may be a struct. Copies
 * that a live session no longer needs are freed by marking and sweeping.
 */
#ifndef SYMBOLIZE_INTERN_H
#define SYMBOLIZE_INTERN_H

#include "base/arena.h"

struct intern;

struct intern_stats {
	size_t count;
	size_t bytes;
	u64 lookups;
	u64 contended; /* look-ups that found their stripe locked */
};

struct intern *intern_new(void);
void intern_free(struct intern *table);

/*
 * For any thread. Returns the copy, or NULL if memory ran out. A table that is never swept may have
 * all its copies made in the callers' own arenas, which is faster; else @arena is always NULL.
 */
const void *intern(struct intern *table, struct arena *arena, const void *data, size_t size);

/* The same with the caller's own hash, which it can know, and prefetch by, before the bytes. */
const void *intern_hashed(struct intern *table, struct arena *arena, const void *data, size_t size,
			  u64 hash);
void intern_prefetch(struct intern *table, u64 hash);

/* The others may not run beside intern(). This one returns false if @copy was marked already. */
bool intern_mark(const void *copy);

/* Frees the copies that have no mark, and clears the marks of the others. */
void intern_sweep(struct intern *table);

void intern_stats(const struct intern *table, struct intern_stats *stats);

#endif
