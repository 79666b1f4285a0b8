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
};

/* It is empty when zeroed. */
struct health {
	u64 totals[NR_LOSS_CAUSES];
	ARRAY(struct loss) losses;
	ARRAY(struct missing_file) files;
	ARRAY(struct tracedec_health) notes;
	struct stack_quality stacks;
	u64 notes_left_out;
	struct arena note_text;

	/* The messages that health_format() made last. */
	ARRAY(const struct tracedec_health *) entries;
	struct arena entry_text;
};

/* The facts about the trace that the messages depend on. */
struct health_context {
	const struct coverage *coverage;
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
int health_add_note(struct health *health, const char *code, const char *message);
int health_add_missing_file(struct health *health, const struct tracedec_module *module);

/* Fills @health->entries, in an order that does not depend on how the trace was read. */
int health_format(struct health *health, const struct health_context *context);

#endif
