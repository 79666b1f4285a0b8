/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The health of a trace: losses, unsampled runs, missing files and the recorder's notes. They are
 * collected in bounded memory, and formatted as messages on demand.
 */
#ifndef PROFILE_HEALTH_H
#define PROFILE_HEALTH_H

#include "base/arena.h"
#include "profile/coverage.h"
#include "profile/stack_quality.h"

struct loss {
	enum loss_cause cause;
	s32 cpu;
	const struct tracedec_counter *counter; /* that lost them, or NULL */
	u64 count;
	u64 start;
	u64 end;
};

struct missing_file {
	char *path;
	u32 state; /* enum image_state */
	u64 stacks;
	u64 last; /* the time of the latest of them */
};

struct health_note {
	char *code; /* the message is in the same allocation */
	const char *message;
	u64 time;
};

/* It is empty when zeroed. */
struct health {
	bool by_interval; /* facts of different times are kept apart, for health_format_range() */
	u64 totals[NR_LOSS_CAUSES];
	ARRAY(struct loss) losses;
	ARRAY(struct missing_file) files;
	ARRAY(struct health_note) notes;
	struct stack_quality stacks;
	struct stack_quality earlier_stacks; /* up to the last health_age_stacks() */
	u64 notes_left_out;

	/* The messages that health_format() made last. */
	ARRAY(const struct tracedec_health *) entries;
	struct arena entry_text;
};

/* The facts about the trace that the messages depend on. */
struct health_context {
	const struct coverage *coverage;
	const struct health *whole; /* if only a part is formatted; its losses explain the totals */
	u64 start; /* of the trace */
	u64 samples;
	u64 switches;
	u32 host_flags;
	bool user_only;
	bool imported;
	bool several_events;
};

void health_free(struct health *health);

/* These return 0 or -ENOMEM. */
int health_add_loss(struct health *health, const struct record *record,
		    const struct tracedec_counter *counter);
int health_add_note(struct health *health, const struct record *record);
int health_add_missing_file(struct health *health, const struct tracedec_module *module, u64 time);

/* Fills @health->entries, in an order that does not depend on how the trace was read. */
int health_format(struct health *health, const struct health_context *context);

/* The same for what happened after @from and up to @until. Sets @lost to the samples lost then. */
int health_format_range(struct health *health, const struct health_context *context, u64 from,
			u64 until, u64 *lost);

/* Forgets what happened before @time. The totals stay. */
void health_expire(struct health *health, u64 time);

/* Starts the counts of flawed stacks anew, so that a warning of them can go away. */
void health_age_stacks(struct health *health);

static inline u64 health_samples_lost(const struct health *health)
{
	return health->totals[LOSS_SAMPLES] + health->totals[LOSS_WITHHELD] +
	       health->totals[LOSS_UNREAD_SAMPLES];
}

#endif
