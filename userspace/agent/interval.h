/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sums of one interval, as a store wants them: a profile for each service and kind of time,
 * without process and thread IDs, and with no stack deeper than a store takes.
 */
#ifndef AGENT_INTERVAL_H
#define AGENT_INTERVAL_H

#include <tracedec/profile.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"

/* Pyroscope's limits, which are the lowest. */
#define MAX_PUSHED_FRAMES 1000
#define MAX_PUSHED_STACKS 16000
#define MAX_PUSHED_SIZE (4 * MIB - 256 * KIB) /* before compression, with room for the labels */

enum profile_kind {
	KIND_CPU,
	KIND_BLOCKED,
	KIND_LOST, /* one stack, whose count is the samples that were lost */
};

/* A service's profile, or a part of it that fits in a request. */
struct service_profile {
	const char *service; /* valid UTF-8 */
	enum profile_kind kind;
	const struct tracedec_entry *const *entries;
	size_t nr_entries;
};

/**
 * struct interval - it starts zeroed, and borrows the stacks of its profile
 * @whole: the range and the counter
 * @status: the warnings; its start and its time of day are those of the interval
 * @profiles: none is empty
 * @entries: those of all of @profiles
 * @arena: holds the entries and the names
 */
struct interval {
	struct tracedec_profile whole;
	struct tracedec_status status;
	ARRAY(struct service_profile) profiles;
	ARRAY(const struct tracedec_entry *) entries;
	struct arena arena;
};

int interval_split(struct interval *interval, const struct tracedec_profile *profile,
		   const struct tracedec_status *status, bool blocked, struct tracedec_error *err);
void interval_free(struct interval *interval);

/* The samples of a profile of CPU time; 0 for the other kinds. */
u64 service_profile_samples(const struct service_profile *profile);

#endif
