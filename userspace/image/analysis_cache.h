/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the unwinder has learnt from an image's instructions. To emulate a function takes far longer
 * than to look up the result, so all workers share the results, which live as long as the image.
 *
 * A result must depend on nothing but the image and its key. Then it does not matter which worker
 * adds it, or if two do. Lists only grow, at their heads, so they are read without a lock.
 */
#ifndef IMAGE_ANALYSIS_CACHE_H
#define IMAGE_ANALYSIS_CACHE_H

#include <pthread.h>

#include "base/arena.h"

enum analysis_kind {
	ANALYSIS_CALL_TARGET,
	ANALYSIS_CALLER_RULE,
	ANALYSIS_INTERRUPTED_RULE,
	ANALYSIS_RULE_BY_HASH,
};

struct analysis_key {
	u64 address;
	u64 argument;
	enum analysis_kind kind;
};

struct analysis_cache {
	struct cached_analysis **buckets; /* NULL until a result is added */
	size_t mask;
	u8 padding[64]; /* keeps what readers need out of the cache line that writers change */
	pthread_mutex_t lock;
	struct arena arena;
};

/* Call this, and set up the lock, before the cache is used. */
void analysis_cache_size(struct analysis_cache *cache, size_t text_size);
void analysis_cache_free(struct analysis_cache *cache);

/* Returns false if there is no result yet. A result may be NULL. */
bool analysis_cache_find(const struct analysis_cache *cache, const struct analysis_key *key,
			 const void **result);

/* Memory for a result, or NULL. */
void *analysis_cache_alloc(struct analysis_cache *cache, size_t size);

/* Returns false if memory ran out. */
bool analysis_cache_add(struct analysis_cache *cache, const struct analysis_key *key,
			const void *result);

#endif
