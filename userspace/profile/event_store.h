/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An event store keeps every event of a trace in 24 bytes, for the formats that list them all. What
 * differs from one event to the next is kept with each, and the rest once in a table.
 */
#ifndef PROFILE_EVENT_STORE_H
#define PROFILE_EVENT_STORE_H

#include <tracedec/session.h>

#include "base/array.h"
#include "base/table.h"

struct stored_event {
	u64 time_ns;
	u32 duration_low; /* the high halves of these two are in the shared part */
	u32 period_low;
	u32 stack; /* an index into &event_store.stacks */
	u32 shared; /* an index into &event_store.shared */
};

#define EVENTS_PER_PAGE 4096

/* A zeroed store is empty. */
struct event_store {
	u32 count;
	/* One array would leave as much again unused as it grew. */
	ARRAY(struct stored_event *) pages;
	struct table stacks;
	struct table shared; /* events without what a struct stored_event holds */
};

/* These return false if memory ran out. An event's number is not kept. */
bool event_store_add(struct event_store *store, const struct tracedec_event *event);
bool event_store_replace(struct event_store *store, u32 index, const struct tracedec_event *event);

/* Events are numbered in order of arrival. */
static inline struct stored_event *event_store_at(const struct event_store *store, u32 index)
{
	return &store->pages.items[index / EVENTS_PER_PAGE][index % EVENTS_PER_PAGE];
}

struct tracedec_event event_store_get(const struct event_store *store, u32 index);

/* Marks the interned objects that the events refer to, for intern_sweep(). */
void event_store_mark_reachable(const struct event_store *store);

void event_store_free(struct event_store *store);

#endif
