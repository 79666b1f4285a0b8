// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "base/hash.h"
#include "image/analysis_cache.h"

#define TEXT_PER_BUCKET 64
#define MAX_BUCKETS (1U << 18)

struct cached_analysis {
	const struct cached_analysis *next;
	const void *result;
	struct analysis_key key;
};

void analysis_cache_size(struct analysis_cache *cache, size_t text_size)
{
	size_t count = 1;

	while (count < MAX_BUCKETS && count * TEXT_PER_BUCKET < text_size)
		count *= 2;
	cache->mask = count - 1;
}

void analysis_cache_free(struct analysis_cache *cache)
{
	free(cache->buckets);
	arena_free(&cache->arena);
}

static size_t bucket_of(const struct analysis_cache *cache, const struct analysis_key *key)
{
	return hash_pair(key->address, key->argument * 4 + key->kind) & cache->mask;
}

bool analysis_cache_find(const struct analysis_cache *cache, const struct analysis_key *key,
			 const void **result)
{
	/* Both loads pair with the releases in add_locked(). */
	struct cached_analysis **buckets = __atomic_load_n(&cache->buckets, __ATOMIC_ACQUIRE);
	const struct cached_analysis *entry =
		buckets ? __atomic_load_n(&buckets[bucket_of(cache, key)], __ATOMIC_ACQUIRE) : NULL;

	for (; entry; entry = entry->next) {
		if (entry->key.address == key->address && entry->key.argument == key->argument &&
		    entry->key.kind == key->kind) {
			*result = entry->result;
			return true;
		}
	}
	return false;
}

void *analysis_cache_alloc(struct analysis_cache *cache, size_t size)
{
	void *memory;

	pthread_mutex_lock(&cache->lock);
	memory = arena_alloc(&cache->arena, size);
	pthread_mutex_unlock(&cache->lock);
	return memory;
}

static bool add_locked(struct analysis_cache *cache, const struct analysis_key *key,
		       const void *result)
{
	struct cached_analysis *entry, **bucket;

	if (!cache->buckets)
		__atomic_store_n(&cache->buckets, calloc(cache->mask + 1, sizeof(void *)),
				 __ATOMIC_RELEASE);
	entry = cache->buckets ? arena_alloc(&cache->arena, sizeof(*entry)) : NULL;
	if (!entry)
		return false;
	bucket = &cache->buckets[bucket_of(cache, key)];
	*entry = (struct cached_analysis){ *bucket, result, *key };
	__atomic_store_n(bucket, entry, __ATOMIC_RELEASE);
	return true;
}

bool analysis_cache_add(struct analysis_cache *cache, const struct analysis_key *key,
			const void *result)
{
	bool added;

	pthread_mutex_lock(&cache->lock);
	added = add_locked(cache, key, result);
	pthread_mutex_unlock(&cache->lock);
	return added;
}
