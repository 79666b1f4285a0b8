/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An accumulator collects the events of a session for a view. It always sums them into a profile.
 * On request it also sums them by time bucket, makes a timeline, or keeps each event.
 *
 * A live session frees the threads and stacks that nothing refers to. An accumulator is therefore
 * pinned, on a list of its session, from its first event until it is freed. Whatever outlasts one
 * call of tracedec_next() must be held by an accumulator.
 */
#ifndef PROFILE_ACCUMULATOR_H
#define PROFILE_ACCUMULATOR_H

#include "profile/event_store.h"
#include "profile/time_buckets.h"
#include "profile/timeline.h"

/**
 * struct accumulator - allocate it with accumulator_new(), and set the options before any event
 * @profile: the sum of all events, once the accumulator is finished
 * @buckets: an option; see struct time_buckets
 * @timeline: an option; see struct timeline
 * @keep_events: an option: fill @events
 * @events: each event
 * @whole: the aggregate behind @profile
 * @next: the next accumulator of the same session
 * @link: the pointer that points to this accumulator, while it is pinned
 */
struct accumulator {
	struct tracedec_profile profile;
	struct time_buckets buckets;
	struct timeline timeline;
	bool keep_events;
	struct event_store events;
	struct aggregate *whole;
	struct accumulator *next;
	struct accumulator **link;
};

/* Returns NULL if memory ran out. */
struct accumulator *accumulator_new(void);

/* Unpins and frees an accumulator, which may be NULL or unfinished. */
void accumulator_free(struct accumulator *accumulator);

/* Pins the accumulator on @list. It takes over @whole, which is an empty aggregate. */
void accumulator_begin(struct accumulator *accumulator, struct aggregate *whole,
		       struct accumulator **list);

int accumulator_add(struct accumulator *accumulator, const struct tracedec_event *event,
		    struct tracedec_error *err);

/* Makes the profiles, for the range from @start to @end. @counter is as for aggregate_finish(). */
int accumulator_finish(struct accumulator *accumulator, const struct tracedec_counter *counter,
		       u64 start, u64 end, struct tracedec_error *err);

/* Marks all that the accumulators on @list refer to, so that intern_sweep() keeps it. */
void accumulators_mark_reachable(const struct accumulator *list);

/* Empties @list, when its session is closed. */
void accumulators_unpin(struct accumulator **list);

#endif
