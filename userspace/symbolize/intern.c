// SPDX-License-Identifier: GPL-2.0-only
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "symbolize/intern.h"

#define STRIPE_BITS 8
#define NR_STRIPES (1 << STRIPE_BITS)
#define CACHE_LINE 64
#define FIRST_SLOTS 16
#define SPINS_BEFORE_YIELD 128

struct node {
	u32 size;
	bool marked;
	_Alignas(8) u8 data[];
};

/* With the hash in the slot, neither a miss nor a rehash has to fetch a node. */
struct __attribute__((packed, aligned(4))) slot {
	struct node *node;
	u32 hash;
};

/* The lock is held for one short probe, so a waiter spins rather than sleeps. */
struct stripe {
	_Alignas(CACHE_LINE) atomic_bool locked;
	u32 nr_slots;
	u32 count;
	u32 nr_on_heap;
	size_t bytes;
	u64 lookups;
	u64 contended;
	struct slot *slots;
};

struct intern {
	struct stripe stripes[NR_STRIPES];
};

struct intern *intern_new(void)
{
	struct intern *table = aligned_alloc(CACHE_LINE, sizeof(*table));

	return table ? memset(table, 0, sizeof(*table)) : NULL;
}

static void stripe_lock(struct stripe *stripe)
{
	unsigned int spins = 0;

	/* The acquire pairs with the release in stripe_unlock(). */
	while (atomic_exchange_explicit(&stripe->locked, true, memory_order_acquire)) {
		do {
			if (++spins % SPINS_BEFORE_YIELD == 0)
				sched_yield();
		} while (atomic_load_explicit(&stripe->locked, memory_order_relaxed));
	}
	stripe->lookups++;
	stripe->contended += spins > 0;
}

static void stripe_unlock(struct stripe *stripe)
{
	atomic_store_explicit(&stripe->locked, false, memory_order_release);
}

static struct slot *slot_at(const struct stripe *stripe, u32 index)
{
	return &stripe->slots[index & (stripe->nr_slots - 1)];
}

static void place(struct stripe *stripe, struct slot slot)
{
	u32 i = slot.hash;

	while (slot_at(stripe, i)->node)
		i++;
	*slot_at(stripe, i) = slot;
}

static bool grow(struct stripe *stripe)
{
	u32 old_size = stripe->nr_slots, size = old_size ? old_size * 2 : FIRST_SLOTS;
	struct slot *slots = size ? calloc(size, sizeof(*slots)) : NULL;
	struct slot *old = stripe->slots;

	if (!slots)
		return false;
	/* intern_prefetch() reads these two without the lock. */
	__atomic_store_n(&stripe->slots, slots, __ATOMIC_RELAXED);
	__atomic_store_n(&stripe->nr_slots, size, __ATOMIC_RELAXED);
	for (u32 i = 0; i < old_size; i++) {
		if (old[i].node)
			place(stripe, old[i]);
	}
	free(old);
	return true;
}

/* What malloc() takes for a node, with its own header and rounding. */
static size_t node_bytes(size_t size)
{
	return ALIGN_UP(sizeof(struct node) + size + sizeof(size_t), 16);
}

static struct node *find(const struct stripe *stripe, u32 hash, const void *data, size_t size)
{
	for (u32 i = hash; stripe->count && slot_at(stripe, i)->node; i++) {
		struct node *node = slot_at(stripe, i)->node;

		if (slot_at(stripe, i)->hash == hash && node->size == size &&
		    !memcmp(node->data, data, size))
			return node;
	}
	return NULL;
}

static struct node *add(struct stripe *stripe, struct arena *arena, u32 hash, const void *data,
			size_t size)
{
	struct node *node;

	if (stripe->count >= stripe->nr_slots / 4 * 3 && !grow(stripe))
		return NULL;
	node = arena ? arena_alloc(arena, sizeof(*node) + size) : malloc(sizeof(*node) + size);
	if (!node)
		return NULL;
	*node = (struct node){ .size = size };
	memcpy(node->data, data, size);
	place(stripe, (struct slot){ node, hash });
	stripe->count++;
	stripe->nr_on_heap += !arena;
	stripe->bytes += node_bytes(size);
	return node;
}

static struct stripe *stripe_of(struct intern *table, u64 hash)
{
	return &table->stripes[hash >> (64 - STRIPE_BITS)];
}

/* Beside grow() the address may be wrong, which does a prefetch no harm. */
void intern_prefetch(struct intern *table, u64 hash)
{
	struct stripe *stripe = stripe_of(table, hash);
	uintptr_t slots = (uintptr_t)__atomic_load_n(&stripe->slots, __ATOMIC_RELAXED);
	u32 index = hash & (__atomic_load_n(&stripe->nr_slots, __ATOMIC_RELAXED) - 1);

	__builtin_prefetch((const void *)(slots + index * sizeof(struct slot)));
}

const void *intern(struct intern *table, struct arena *arena, const void *data, size_t size)
{
	return intern_hashed(table, arena, data, size, hash_bytes(data, size));
}

const void *intern_hashed(struct intern *table, struct arena *arena, const void *data, size_t size,
			  u64 hash)
{
	struct stripe *stripe = stripe_of(table, hash);
	struct node *node;

	if (size > UINT32_MAX)
		return NULL;
	stripe_lock(stripe);
	node = find(stripe, hash, data, size) ?: add(stripe, arena, hash, data, size);
	stripe_unlock(stripe);
	return node ? node->data : NULL;
}

bool intern_mark(const void *copy)
{
	struct node *node = container_of(copy, struct node, data);
	bool was_marked = node->marked;

	node->marked = true;
	return !was_marked;
}

/*
 * Takes out each slot and puts it back if it is to stay, which closes the gaps that the others
 * leave. Starting after a free slot keeps every run of slots in one piece.
 */
static void sweep_stripe(struct stripe *stripe, bool keep_marked)
{
	u32 start = 0;

	if (!stripe->nr_on_heap)
		return;
	while (stripe->slots[start].node)
		start++;
	for (u32 i = 1; i < stripe->nr_slots; i++) {
		struct slot slot = *slot_at(stripe, start + i);

		if (!slot.node)
			continue;
		slot_at(stripe, start + i)->node = NULL;
		if (slot.node->marked && keep_marked) {
			slot.node->marked = false;
			place(stripe, slot);
			continue;
		}
		stripe->count--;
		stripe->nr_on_heap--;
		stripe->bytes -= node_bytes(slot.node->size);
		free(slot.node);
	}
}

void intern_sweep(struct intern *table)
{
	for (size_t i = 0; i < NR_STRIPES; i++)
		sweep_stripe(&table->stripes[i], true);
}

void intern_free(struct intern *table)
{
	for (size_t i = 0; table && i < NR_STRIPES; i++) {
		sweep_stripe(&table->stripes[i], false);
		free(table->stripes[i].slots);
	}
	free(table);
}

void intern_stats(const struct intern *table, struct intern_stats *stats)
{
	*stats = (struct intern_stats){};
	for (size_t i = 0; i < NR_STRIPES; i++) {
		const struct stripe *stripe = &table->stripes[i];

		stats->count += stripe->count;
		stats->bytes += stripe->bytes + stripe->nr_slots * sizeof(*stripe->slots);
		stats->lookups += stripe->lookups;
		stats->contended += stripe->contended;
	}
}
