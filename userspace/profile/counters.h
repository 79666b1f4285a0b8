/* SPDX-License-Identifier: GPL-2.0-only */
/* The events that a trace sampled, and how much CPU time a sample of each stands for. */
#ifndef PROFILE_COUNTERS_H
#define PROFILE_COUNTERS_H

#include "symbolize/decoded_event.h"

struct counter {
	struct tracedec_counter public;
	u32 id; /* or ID_UNKNOWN, in text */
	u32 flags; /* COUNTER_* */
	u64 frequency;
	u64 period;
	const char *interned_name; /* in text, whose sessions never sweep */
	char name[]; /* and after it the text of &tracedec_counter.value */
};

/* It is empty when zeroed. */
struct counters {
	ARRAY(const struct tracedec_counter *) list;
	struct counter *last;
};

void counters_free(struct counters *counters);

/* The first definition of an id counts, so a checkpoint may repeat it. */
int counters_define(struct counters *counters, const struct counter_record *record);

/* Finds the counter of a sample, and counts the sample. */
int counters_count(struct counters *counters, const struct decoded_event *sample,
		   const struct counter **found, struct tracedec_error *err);

/* Counts the samples that a loss cost. Returns the counter that lost them, or NULL if not known. */
const struct tracedec_counter *counters_count_loss(struct counters *counters,
						   const struct loss_record *loss);

/* The CPU time that a sample stands for, or 0 if that is not known. */
u64 counter_duration(const struct counter *counter, u64 period);

/*
 * Returns whether --event @name selects @counter. "cycles" also selects its group and "cycles:u", and
 * "malloc" selects "uprobe:libc:malloc".
 */
bool counter_answers_to(const struct tracedec_counter *counter, const char *name);

/* The number of groups, which is that of the events that the user asked for. */
size_t counters_groups(const struct counters *counters);

/* Returns NULL if none has. */
const struct tracedec_counter *counters_first_with_values(const struct counters *counters);

/* The counter that has exactly this name, or NULL. */
const struct tracedec_counter *counters_named(const struct counters *counters, const char *name);

static inline struct counter *counter_of(const struct tracedec_counter *public)
{
	return container_of(public, struct counter, public);
}

#endif
