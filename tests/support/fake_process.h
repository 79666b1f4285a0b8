/* SPDX-License-Identifier: GPL-2.0-only */
/* A made-up process for the unwinder: one region of code whose pc_infos have what rules a test likes. */
#ifndef TESTS_STAGE_H
#define TESTS_STAGE_H

#include "unwind/unwind.h"

#define STAGE_CODE 0x400000
#define STAGE_CODE_SIZE 0x1000
#define STAGE_STACK 0x7f0000

struct stage {
	struct address_space *space;
	struct layout layout;
	struct pc_cache pc_cache;
	struct unwind_result walk;
};

static inline void stage_open(struct stage *stage, const struct arch *arch)
{
	const struct mapping code = {
		.start = STAGE_CODE,
		.end = STAGE_CODE + STAGE_CODE_SIZE,
		.kind = MAP_KIND_JIT,
		.symbol = "",
		.path = "",
	};

	*stage = (struct stage){ .space = address_space_new(1, 0),
				 .pc_cache = { arch, jit_names_new() } };
	if (!stage->space || !stage->pc_cache.jit || address_space_map(stage->space, &code) ||
	    layout_update(&stage->layout, stage->space, 1))
		abort();
}

static inline void stage_close(struct stage *stage)
{
	pc_cache_clear(&stage->pc_cache);
	jit_names_free(stage->pc_cache.jit);
	array_free(&stage->layout.ranges);
	array_free(&stage->walk.frames);
	address_space_free(stage->space);
}

static inline struct pc_info *fake_pc_info(struct stage *stage, u64 address)
{
	return pc_info_at(&stage->pc_cache, &stage->layout, address, 1);
}

/* A rule with room for @nr_saved registers, which lives as long as the stage. */
static inline struct rule *stage_rule(struct stage *stage, u8 nr_saved)
{
	size_t size = sizeof(struct rule) + nr_saved * sizeof(struct rule_value);
	struct rule *rule = arena_alloc(&stage->pc_cache.arena, size);

	if (!rule)
		abort();
	memset(rule, 0, size);
	rule->nr_saved = nr_saved;
	return rule;
}

static inline bool stage_same_frame(const struct unwind_frame *a, const struct unwind_frame *b)
{
	return a->info == b->info && a->pc == b->pc && a->sp == b->sp && a->fp == b->fp &&
	       !memcmp(&a->step, &b->step, sizeof(a->step)) && a->method == b->method &&
	       a->fault == b->fault && a->interrupted == b->interrupted;
}

/* Walks with cached steps and without, and aborts unless the two agree in every detail. */
static inline void stage_walk(struct stage *stage, const struct raw_stack *stack, u64 pointer_mask)
{
	const struct unwind_input input = { &stage->pc_cache, &stage->layout, stack, 1,
					    pointer_mask };
	struct unwind_result *walk = &stage->walk, plain = {};
	struct cached_step *step_cache;

	fake_pc_info(stage, STAGE_CODE);
	step_cache = stage->pc_cache.step_cache;
	/* A test may have changed its pc_infos since the last walk. */
	memset(step_cache, 0, STEP_CACHE_SIZE * sizeof(*step_cache));
	if (unwind_user(&input, walk))
		abort();
	stage->pc_cache.step_cache = NULL;
	if (unwind_user(&input, &plain) || plain.verdict != walk->verdict ||
	    plain.end != walk->end || plain.frames.count != walk->frames.count)
		abort();
	for (size_t i = 0; i < plain.frames.count; i++)
		if (!stage_same_frame(&plain.frames.items[i], &walk->frames.items[i]))
			abort();
	stage->pc_cache.step_cache = step_cache;
	array_free(&plain.frames);
}

#endif
