// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/resident.h"
#include "base/table.h"

#define PADDED_WORDS 32
#define MAX_CAPACITY (1U << 30)

/* Slots are probed linearly, and at most half of them are in use. */
struct table_slot {
	u32 hash;
	u32 number; /* the entry's index plus one; 0 in a free slot */
};

static u32 slot_mask(const struct table *table)
{
	return table->capacity * 2 - 1;
}

/* Most keys are an id or a pointer or two, which are not worth a call to hash or to compare. */
#define SHORT_KEY (2 * sizeof(u64))

struct short_key {
	u64 head;
	u64 tail;
};

static inline bool is_short(const struct table *table)
{
	return table->key_size >= sizeof(u32) && table->key_size <= SHORT_KEY;
}

/* Reads a key as its first and last word, which overlap unless it fills both. */
static inline struct short_key read_short(const struct table *table, const u8 *key)
{
	struct short_key words;
	u32 head, tail;

	if (table->key_size >= sizeof(u64)) {
		memcpy(&words.head, key, sizeof(u64));
		memcpy(&words.tail, key + table->key_size - sizeof(u64), sizeof(u64));
		return words;
	}
	memcpy(&head, key, sizeof(u32));
	memcpy(&tail, key + table->key_size - sizeof(u32), sizeof(u32));
	return (struct short_key){ head, tail };
}

static u32 key_word(const void *key, size_t index)
{
	u32 word;

	memcpy(&word, (const u8 *)key + index * sizeof(word), sizeof(word));
	return word;
}

u32 table_zero_words(const void *bytes, size_t size)
{
	u32 words = 0;

	for (size_t i = 0; i < min(size / sizeof(u32), (size_t)PADDED_WORDS); i++)
		words |= key_word(bytes, i) ? 0 : BIT(i);
	return words;
}

static inline bool has_padding(const struct table *table)
{
	return sizeof(void *) < sizeof(u64) && table->padding && table->key_size % sizeof(u32) == 0;
}

static bool is_padding(const struct table *table, size_t index)
{
	return index < PADDED_WORDS && table->padding & BIT(index);
}

static u32 hash_without_padding(const struct table *table, const void *key)
{
	u64 hash = 0;

	for (size_t i = 0; i < table->key_size / sizeof(u32); i++)
		hash = is_padding(table, i) ? hash : hash_pair(hash, key_word(key, i));
	return hash;
}

static bool same_without_padding(const struct table *table, const void *a, const void *b)
{
	for (size_t i = 0; i < table->key_size / sizeof(u32); i++) {
		if (!is_padding(table, i) && key_word(a, i) != key_word(b, i))
			return false;
	}
	return true;
}

static inline u32 hash_of(const struct table *table, const void *key)
{
	struct short_key words;

	if (has_padding(table))
		return hash_without_padding(table, key);
	if (!is_short(table))
		return hash_bytes(key, table->key_size);
	words = read_short(table, key);
	return hash_pair(hash_pair(words.head, words.tail), 0);
}

static inline bool same_key(const struct table *table, const void *a, const void *b)
{
	struct short_key left, right;

	if (has_padding(table))
		return same_without_padding(table, a, b);
	if (!is_short(table))
		return !memcmp(a, b, table->key_size);
	left = read_short(table, a);
	right = read_short(table, b);
	return left.head == right.head && left.tail == right.tail;
}

/* Returns the slot of @key, or the free slot where it belongs. */
static inline struct table_slot *probe(const struct table *table, const void *key, u32 hash)
{
	for (u32 i = hash;; i++) {
		struct table_slot *slot = &table->slots[i & slot_mask(table)];

		if (!slot->number ||
		    (slot->hash == hash && same_key(table, table_at(table, slot->number - 1), key)))
			return slot;
	}
}

static struct table_slot *slot_of(const struct table *table, const void *key)
{
	return probe(table, key, hash_of(table, key));
}

void *table_find(const struct table *table, const void *key)
{
	u32 number = table->count ? slot_of(table, key)->number : 0;

	return number ? table_at(table, number - 1) : NULL;
}

static bool grow(struct table *table)
{
	u32 capacity = table->capacity ? table->capacity * 2 : 8;
	struct table_slot *slots;
	void *entries;

	if (capacity > MAX_CAPACITY)
		return false;
	slots = calloc_resident(capacity, 2 * sizeof(*slots));
	entries = slots ? reallocarray(table->entries, capacity, table->entry_size) : NULL;
	if (!entries) {
		free(slots);
		return false;
	}
	for (u32 i = 0; i < table->capacity * 2; i++) {
		u32 to = table->slots[i].hash;

		if (!table->slots[i].number)
			continue;
		while (slots[to & (capacity * 2 - 1)].number)
			to++;
		slots[to & (capacity * 2 - 1)] = table->slots[i];
	}
	free(table->slots);
	table->entries = entries;
	table->slots = slots;
	table->capacity = capacity;
	return true;
}

void *table_add(struct table *table, const void *key)
{
	u32 hash = hash_of(table, key);
	struct table_slot *slot = table->capacity ? probe(table, key, hash) : NULL;
	void *entry;

	if (slot && slot->number)
		return table_at(table, slot->number - 1);
	if (!slot || table->count == table->capacity) {
		if (!grow(table))
			return NULL;
		slot = probe(table, key, hash);
	}
	entry = table_at(table, table->count++);
	*slot = (struct table_slot){ .hash = hash, .number = table->count };
	memset(entry, 0, table->entry_size);
	return memcpy(entry, key, table->key_size);
}

/* Frees a slot, and moves back the slots that a probe would no longer reach. */
static void free_slot(struct table *table, u32 hole)
{
	u32 mask = slot_mask(table);

	for (u32 i = (hole + 1) & mask; table->slots[i].number; i = (i + 1) & mask) {
		if (((i - table->slots[i].hash) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].number = 0;
}

void table_remove(struct table *table, void *entry)
{
	void *last = table_at(table, table->count - 1);

	free_slot(table, slot_of(table, entry) - table->slots);
	if (entry != last) {
		slot_of(table, last)->number = table_index(table, entry) + 1;
		memcpy(entry, last, table->entry_size);
	}
	table->count--;
}

void table_clear(struct table *table)
{
	if (table->count)
		memset(table->slots, 0, sizeof(*table->slots) * table->capacity * 2);
	table->count = 0;
}

void table_free(struct table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct table){ .key_size = table->key_size, .entry_size = table->entry_size };
}
