/* SPDX-License-Identifier: GPL-2.0-only */
/* An aggregate sums the events of one time range by thread and stack, and yields a profile. */
#ifndef PROFILE_AGGREGATE_H
#define PROFILE_AGGREGATE_H

#include <tracedec/profile.h>

#include "base/types.h"

struct aggregate;

/*
 * The range starts at @start and ends before @end, which may be UINT64_MAX. Without @spans, spans
 * count only towards the times of their threads. With @cpus, each CPU has its own entries. Returns NULL if memory ran out.
 */
struct aggregate *aggregate_new(u64 start, u64 end, bool spans, bool cpus);

/* Copies an aggregate that is not finished. Returns NULL if memory ran out. */
struct aggregate *aggregate_copy(const struct aggregate *aggregate);
void aggregate_free(struct aggregate *aggregate);

/*
 * Adds a sample, or the part of a span that is in the range. A sample without a thread is a sample
 * of an idle CPU. Returns 0 or -ENOMEM.
 */
int aggregate_add(struct aggregate *aggregate, const struct tracedec_event *event);

/*
 * Makes the profile, which lives as long as the aggregate. It holds the samples of @counter's
 * group, or if @counter is NULL, of the one that struct tracedec_profile describes. No event may be added
 * afterwards. Returns NULL if memory ran out.
 */
const struct tracedec_profile *aggregate_finish(struct aggregate *aggregate,
						const struct tracedec_counter *counter);

/* Sets the range that the finished profiles claim. */
void aggregate_set_range(struct aggregate *aggregate, u64 start, u64 end);

/* These mark the interned objects that their argument refers to, for intern_sweep(). */
void aggregate_mark_reachable(const struct aggregate *aggregate);
void event_mark_reachable(const struct tracedec_event *event);

/*
 * A series numbers the events of one entry, or the running spans of one thread. The number is known
 * once the first of them has been added, and never changes.
 */
#define NO_SERIES UINT32_MAX

/* Every series is less than this. */
size_t aggregate_nr_series(const struct aggregate *aggregate);

u32 aggregate_series_of_event(const struct aggregate *aggregate,
			      const struct tracedec_event *event);
u32 aggregate_series_of_entry(const struct aggregate *aggregate,
			      const struct tracedec_entry *entry);
u32 aggregate_series_of_thread(const struct aggregate *aggregate,
			       const struct tracedec_thread *thread);

#endif
