// SPDX-License-Identifier: GPL-2.0-only
#include "profile/aggregate.h"
#include "profile/event_store.h"
#include "symbolize/intern_cache.h"

#define HIGH_HALF (~(u64)UINT32_MAX)

bool event_store_replace(struct event_store *store, u32 index, const struct tracedec_event *event)
{
	struct tracedec_event rest = *event;
	const void *stack, *shared;

	rest.time_ns = 0;
	rest.duration_ns &= HIGH_HALF;
	rest.period &= HIGH_HALF;
	rest.number = 0;
	rest.stack = NULL;
	stack = table_add(&store->stacks, &event->stack);
	shared = table_add(&store->shared, &rest);
	if (!stack || !shared)
		return false;
	*event_store_at(store, index) = (struct stored_event){
		.time_ns = event->time_ns,
		.duration_low = (u32)event->duration_ns,
		.period_low = (u32)event->period,
		.stack = table_index(&store->stacks, stack),
		.shared = table_index(&store->shared, shared),
	};
	return true;
}

static bool add_page(struct event_store *store)
{
	struct stored_event *page = calloc(EVENTS_PER_PAGE, sizeof(*page));

	if (page && array_push(&store->pages, page))
		return true;
	free(page);
	return false;
}

bool event_store_add(struct event_store *store, const struct tracedec_event *event)
{
	if (!store->shared.entry_size) {
		store->stacks = TABLE_OF_KEYS(const struct tracedec_stack *);
		store->shared = TABLE_OF_KEYS(struct tracedec_event);
	}
	if (store->count == UINT32_MAX ||
	    (store->count / EVENTS_PER_PAGE == store->pages.count && !add_page(store)) ||
	    !event_store_replace(store, store->count, event))
		return false;
	store->count++;
	return true;
}

struct tracedec_event event_store_get(const struct event_store *store, u32 index)
{
	const struct stored_event *stored = event_store_at(store, index);
	const struct tracedec_stack *const *stack = table_at(&store->stacks, stored->stack);
	const struct tracedec_event *shared = table_at(&store->shared, stored->shared);
	struct tracedec_event event = *shared;

	event.time_ns = stored->time_ns;
	event.duration_ns |= stored->duration_low;
	event.period |= stored->period_low;
	event.stack = *stack;
	return event;
}

void event_store_mark_reachable(const struct event_store *store)
{
	const struct tracedec_stack *const *stack;
	const struct tracedec_event *shared;

	table_for_each(stack, &store->stacks)
		mark_stack(*stack);
	table_for_each(shared, &store->shared)
		event_mark_reachable(shared);
}

void event_store_free(struct event_store *store)
{
	array_for_each(page, &store->pages)
		free(*page);
	array_free(&store->pages);
	table_free(&store->stacks);
	table_free(&store->shared);
}
