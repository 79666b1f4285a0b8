/* SPDX-License-Identifier: GPL-2.0-only */
/* Summing events into a struct tracedec_profile. */
#ifndef PROFILE_AGGREGATE_H
#define PROFILE_AGGREGATE_H

#include <tracedec/profile.h>

#include "base/types.h"

struct aggregate;

/*
 * Sums what lies from @start and before @end, which may be UINT64_MAX. Without @spans, spans count
 * only towards the times of their threads. NULL if memory ran out.
 */
struct aggregate *aggregate_new(u64 start, u64 end, bool spans);
void aggregate_free(struct aggregate *aggregate);

/*
 * Adds a sample, or the part of a span that is in the range. A sample without a thread is one of an
 * idle CPU. Returns 0 or -ENOMEM.
 */
int aggregate_add(struct aggregate *aggregate, const struct tracedec_event *event);

/*
 * Turns the aggregate into a profile of the samples of @counter's group, or if that is NULL, of the
 * group with the most. The aggregate is gone afterwards, even if memory ran out and NULL is returned.
 */
struct tracedec_profile *aggregate_finish(struct aggregate *aggregate,
					  const struct tracedec_counter *counter);

/* The aggregate that a profile was made of, to free it by. */
struct aggregate *aggregate_of(struct tracedec_profile *profile);

/* The start of its range. */
u64 aggregate_start(const struct aggregate *aggregate);

/* Puts an aggregate on a list, which it leaves when it is freed. */
void aggregate_pin(struct aggregate *aggregate, struct aggregate **list);
void aggregate_unpin_all(struct aggregate **list);

/* Marks what the tallies on a list point to, for intern_sweep(). */
void aggregate_mark_pinned(const struct aggregate *list);

#endif
