/* SPDX-License-Identifier: GPL-2.0-only */
/* Summing events into a struct tracedec_profile. */
#ifndef PROFILE_AGGREGATE_H
#define PROFILE_AGGREGATE_H

#include <tracedec/profile.h>

#include "base/types.h"

struct tally;

/*
 * Sums what lies from @start and before @end, which may be UINT64_MAX. Without @spans, spans count
 * only towards the times of their threads. NULL if memory ran out.
 */
struct tally *tally_new(u64 start, u64 end, bool spans);
void tally_free(struct tally *tally);

/*
 * Adds a sample, or the part of a span that is in the range. A sample without a thread is one of an
 * idle CPU. Returns 0 or -ENOMEM.
 */
int tally_add(struct tally *tally, const struct tracedec_event *event);

/*
 * Turns the tally into a profile of the samples of @counter's group, or if that is NULL, of the
 * group with the most. The tally is gone afterwards, even if memory ran out and NULL is returned.
 */
struct tracedec_profile *tally_finish(struct tally *tally, const struct tracedec_counter *counter);

/* The tally that a profile was made of, to free it by. */
struct tally *tally_of(struct tracedec_profile *profile);

/* The start of its range. */
u64 tally_start(const struct tally *tally);

/* Puts a tally on a list, which it leaves when it is freed. */
void tally_pin(struct tally *tally, struct tally **list);
void tally_unpin_all(struct tally **list);

/* Marks what the tallies on a list point to, for intern_sweep(). */
void tally_mark_pinned(const struct tally *list);

#endif
