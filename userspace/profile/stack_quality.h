/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Counting the samples whose stacks have a gap or lie in JIT code without names. The counts are by
 * runtime, so that a warning can name the runtime and the remedy.
 */
#ifndef PROFILE_STACK_QUALITY_H
#define PROFILE_STACK_QUALITY_H

#include <tracedec/model.h>

#include "base/types.h"

#define MAX_FLAWED_PROGRAMS 32

enum stack_flaw {
	FLAW_GAP,
	FLAW_UNNAMED_JIT,
	NR_STACK_FLAWS,
};

/* The processes of one name. */
struct flawed_program {
	char name[36];
	const struct runtime *runtime; /* NULL if it is not recognised */
	u64 total; /* samples with any flaw */
	u64 samples[NR_STACK_FLAWS];
	u64 gaps_at_jit; /* of the samples with a gap, those that hold JIT code too */
};

/* It is empty when zeroed. */
struct stack_quality {
	u64 samples;
	u64 flawed[NR_STACK_FLAWS];
	size_t nr_programs;
	struct flawed_program programs[MAX_FLAWED_PROGRAMS];
};

void stack_quality_add(struct stack_quality *quality, const struct tracedec_event *sample);

/* Returns the program that has @flaw most often, or NULL if too few samples have it to warn. */
const struct flawed_program *stack_quality_worst(const struct stack_quality *quality,
						 enum stack_flaw flaw);

#endif
