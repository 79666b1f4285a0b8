// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "profile/stack_quality.h"
#include "runtime/runtime.h"

/* A flaw is worth a warning if at least this share, and this number, of the samples have it. */
#define MIN_FLAWED_PERCENT 10
#define MIN_FLAWED_SAMPLES 10

/* Only the first samples of a program are searched for the modules of a runtime. */
#define MAX_SEARCHED_SAMPLES 64

/* When the table is full, the program with the fewest flawed samples makes room. */
static struct flawed_program *program_of(struct stack_quality *quality, const char *name)
{
	struct flawed_program *least = quality->programs;

	for (size_t i = 0; i < quality->nr_programs; i++) {
		struct flawed_program *program = &quality->programs[i];

		if (!strncmp(program->name, name, sizeof(program->name) - 1))
			return program;
		if (program->total < least->total)
			least = program;
	}
	if (quality->nr_programs < MAX_FLAWED_PROGRAMS)
		least = &quality->programs[quality->nr_programs++];
	*least = (struct flawed_program){};
	snprintf(least->name, sizeof(least->name), "%s", name);
	return least;
}

void stack_quality_add(struct stack_quality *quality, const struct tracedec_event *sample)
{
	bool gap = sample->stack_flags & TRACEDEC_STACK_GAP;
	bool unnamed = sample->region && sample->region->names == TRACEDEC_JIT_UNNAMED;
	struct flawed_program *program;

	quality->samples++;
	if (likely(!gap && !unnamed))
		return;
	quality->flawed[FLAW_GAP] += gap;
	quality->flawed[FLAW_UNNAMED_JIT] += unnamed;
	program = program_of(quality, sample->thread->process_name);
	program->samples[FLAW_GAP] += gap;
	program->samples[FLAW_UNNAMED_JIT] += unnamed;
	program->gaps_at_jit += gap && sample->region;
	if (program->total++ < MAX_SEARCHED_SAMPLES && !program->runtime)
		program->runtime = runtime_of_stack(sample->stack, sample->thread);
}

const struct flawed_program *stack_quality_worst(const struct stack_quality *quality,
						 enum stack_flaw flaw)
{
	const struct flawed_program *worst = quality->programs;

	if (quality->flawed[flaw] < MIN_FLAWED_SAMPLES ||
	    quality->flawed[flaw] * 100 < quality->samples * MIN_FLAWED_PERCENT)
		return NULL;
	for (size_t i = 1; i < quality->nr_programs; i++) {
		if (quality->programs[i].samples[flaw] > worst->samples[flaw])
			worst = &quality->programs[i];
	}
	return worst;
}
