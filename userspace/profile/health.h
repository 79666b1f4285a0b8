/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What makes a profile less than the whole truth: losses, gaps, missing files and the notes of the
 * recorder, gathered in bounded memory and put into words on demand.
 */
#ifndef PROFILE_HEALTH_H
#define PROFILE_HEALTH_H

#include "base/arena.h"
#include "profile/coverage.h"

struct loss {
	enum loss_cause cause;
	s32 cpu;
	u64 count;
	u64 start;
	u64 end;
};

struct absent_file {
	char *path;
	u32 state; /* enum image_state */
	u64 stacks;
};

/* A zeroed one is empty. */
struct health {
	u64 totals[NR_LOSS_CAUSES];
	ARRAY(struct loss) losses;
	ARRAY(struct absent_file) files;
	ARRAY(struct tracedec_health) notes;
	u64 notes_left_out;
	struct arena note_text;

	/* The last wording. */
	ARRAY(const struct tracedec_health *) entries;
	struct arena entry_text;
};

/* What the wording depends on. */
struct health_context {
	const struct coverage *coverage;
	u64 start; /* of the trace */
	u64 samples;
	u64 switches;
	u32 host_flags;
	bool user_only;
	bool imported;
};

void health_free(struct health *health);

/* These return 0 or -ENOMEM. */
int health_add_loss(struct health *health, const struct record *record);
int health_add_note(struct health *health, const char *code, const char *message);
int health_add_absent(struct health *health, const struct tracedec_module *module);

/* Fills @health->entries, in an order that does not depend on how the trace was read. */
int health_format(struct health *health, const struct health_context *context);

#endif
