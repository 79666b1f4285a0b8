/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A hash table of fixed-size entries, each of which starts with its key.
 *
 * Keys are compared as bytes, so they must have no padding. The entries are kept in one array, in
 * insertion order, so that iteration never depends on hashes or addresses. Entries move when the
 * table grows or an entry is removed.
 */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/types.h"

struct table {
	void *entries;
	struct table_slot *slots;
	u32 count;
	u32 capacity; /* entries; there are twice as many slots */
	u32 key_size;
	u32 entry_size;
	u32 padding; /* a bit for each word of four bytes in a key that is no part of it */
};

/* An empty table of @type, whose key runs from its start to the end of @last_key_member. */
#define TABLE(type, last_key_member)                                       \
	((struct table){ .key_size = offsetof(type, last_key_member) +     \
				     sizeof(((type *)0)->last_key_member), \
			 .entry_size = sizeof(type),                       \
			 .padding = TABLE_PADDING(type) })

/* On a 32-bit machine a key has padding after all, between a pointer and a u64. It is ignored. */
#if __SIZEOF_POINTER__ == 8
#define TABLE_PADDING(type) 0
#else
#define TABLE_PADDING(type)                                                \
	({                                                                 \
		typeof(type) table_probe;                                  \
                                                                           \
		__builtin_memset(&table_probe, 0xff, sizeof(table_probe)); \
		__builtin_clear_padding(&table_probe);                     \
		table_zero_words(&table_probe, sizeof(table_probe));       \
	})
#endif

/* A bit for each of the first 32 words of four bytes that is zero. */
u32 table_zero_words(const void *bytes, size_t size);

/* An empty table of bare keys. */
#define TABLE_OF_KEYS(type)                          \
	((struct table){ .key_size = sizeof(type),   \
			 .entry_size = sizeof(type), \
			 .padding = TABLE_PADDING(type) })
void *table_find(const struct table *table, const void *key);

/* Finds the entry, or adds a zeroed one with this key. Returns NULL if memory ran out. */
void *table_add(struct table *table, const void *key);

/* Removes an entry. The last entry takes its place, so a loop that removes must go backwards. */
void table_remove(struct table *table, void *entry);

/* Removes every entry and keeps the memory. */
void table_clear(struct table *table);

/* Frees the memory, and leaves the table empty and usable. */
void table_free(struct table *table);

static inline void *table_at(const struct table *table, size_t index)
{
	return (u8 *)table->entries + index * table->entry_size;
}

static inline size_t table_index(const struct table *table, const void *entry)
{
	return (size_t)((const u8 *)entry - (const u8 *)table->entries) / table->entry_size;
}

/* Points @entry, which the caller declares, to each entry in turn. */
#define table_for_each(entry, table)                                                       \
	for (u32 entry##_index = 0;                                                        \
	     entry##_index < (table)->count && ((entry) = table_at(table, entry##_index)); \
	     entry##_index++)

#endif
