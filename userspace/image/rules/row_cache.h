/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A cache of the rows of an image's unwind tables that have been evaluated. A row takes a run of
 * its function's whole entry to find, and the workers share the result.
 *
 * The text is divided into buckets, and each has a list of the rows that were looked up in it.
 * Lists only grow, at their heads, so they are read without a lock.
 */
#ifndef IMAGE_RULES_ROW_CACHE_H
#define IMAGE_RULES_ROW_CACHE_H

#include "image/rules/rule_builder.h"

struct row_cache {
	struct rule_set rules; /* its lock and its arena serve the lists too */
	struct cached_row **buckets;
	size_t mask;
};

/* Call this after rule_set_init(). Returns 0 or -ENOMEM. */
int row_cache_size(struct row_cache *cache, size_t text_size);
void row_cache_free(struct row_cache *cache);

const struct rule *row_cache_find(const struct row_cache *cache, u64 address);

/* Stores the rule for @address. Returns 1 or -ENOMEM. */
int row_cache_add(struct row_cache *cache, u64 address, const struct rule_builder *builder,
		  const struct rule **rule);

#endif
