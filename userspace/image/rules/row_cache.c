// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdlib.h>

#include "image/rules/row_cache.h"

#define BUCKET_SIZE 512

/* If the text is larger than these cover, distant addresses share a bucket. */
#define MAX_BUCKETS (1U << 18)

struct cached_row {
	const struct cached_row *next;
	u64 start;
	u64 end;
	const struct rule *rule;
};

int row_cache_size(struct row_cache *cache, size_t text_size)
{
	size_t count = 1;

	if (cache->buckets)
		return 0;
	while (count < MAX_BUCKETS && count * BUCKET_SIZE < text_size)
		count *= 2;
	cache->buckets = calloc(count, sizeof(void *));
	cache->mask = count - 1;
	return cache->buckets ? 0 : -ENOMEM;
}

void row_cache_free(struct row_cache *cache)
{
	free(cache->buckets);
	rule_set_free(&cache->rules);
}

static struct cached_row **bucket_of(const struct row_cache *cache, u64 address)
{
	return &cache->buckets[address / BUCKET_SIZE & cache->mask];
}

const struct rule *row_cache_find(const struct row_cache *cache, u64 address)
{
	/* Pairs with the release in row_cache_add(). */
	const struct cached_row *row = __atomic_load_n(bucket_of(cache, address), __ATOMIC_ACQUIRE);

	while (row && (address < row->start || address >= row->end))
		row = row->next;
	return row ? row->rule : NULL;
}

int row_cache_add(struct row_cache *cache, u64 address, const struct rule_builder *builder,
		  const struct rule **rule)
{
	struct cached_row **bucket = bucket_of(cache, address);
	int ret = rule_set_add(&cache->rules, builder, rule);
	struct cached_row *row;

	if (ret < 0 || address >= builder->row_end)
		return ret;
	pthread_mutex_lock(&cache->rules.lock);
	row = arena_alloc(&cache->rules.arena, sizeof(*row));
	if (row) {
		*row = (struct cached_row){ *bucket, builder->row_start ?: address,
					    builder->row_end, *rule };
		__atomic_store_n(bucket, row, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&cache->rules.lock);
	return row ? 1 : -ENOMEM;
}
