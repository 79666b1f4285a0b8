/* SPDX-License-Identifier: GPL-2.0-only */
/* A made-up process for the unwinder: one region of code whose sites have what rules a test likes. */
#ifndef TESTS_STAGE_H
#define TESTS_STAGE_H

#include "unwind/unwind.h"

#define STAGE_CODE 0x400000
#define STAGE_CODE_SIZE 0x1000
#define STAGE_STACK 0x7f0000

struct stage {
	struct space *space;
	struct layout layout;
	struct site_cache sites;
	struct walk walk;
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

	*stage = (struct stage){ .space = space_new(1, 0), .sites = { arch, jit_names_new() } };
	if (!stage->space || !stage->sites.jit || space_map(stage->space, &code) ||
	    layout_update(&stage->layout, stage->space, 1))
		abort();
}

static inline void stage_close(struct stage *stage)
{
	site_cache_clear(&stage->sites);
	jit_names_free(stage->sites.jit);
	array_free(&stage->layout.ranges);
	array_free(&stage->walk.frames);
	space_free(stage->space);
}

static inline struct site *stage_site(struct stage *stage, u64 address)
{
	return site_at(&stage->sites, &stage->layout, address, 1);
}

/* A rule with room for @nr_saved registers, which lives as long as the stage. */
static inline struct rule *stage_rule(struct stage *stage, u8 nr_saved)
{
	size_t size = sizeof(struct rule) + nr_saved * sizeof(struct rule_value);
	struct rule *rule = arena_alloc(&stage->sites.arena, size);

	if (!rule)
		abort();
	memset(rule, 0, size);
	rule->nr_saved = nr_saved;
	return rule;
}

static inline bool stage_same_frame(const struct walk_frame *a, const struct walk_frame *b)
{
	return a->site == b->site && a->pc == b->pc && a->sp == b->sp && a->fp == b->fp &&
	       !memcmp(&a->step, &b->step, sizeof(a->step)) && a->method == b->method &&
	       a->fault == b->fault && a->interrupted == b->interrupted;
}

/* Walks with hops and without, and aborts unless the two agree in every detail. */
static inline void stage_walk(struct stage *stage, const struct raw_stack *stack, u64 pointer_mask)
{
	const struct walker walker = { &stage->sites, &stage->layout, stack, 1, pointer_mask };
	struct walk *walk = &stage->walk, plain = {};
	struct hop *hops;

	stage_site(stage, STAGE_CODE);
	hops = stage->sites.hops;
	/* A test may have changed its sites since the last walk. */
	memset(hops, 0, NR_HOPS * sizeof(*hops));
	if (walk_user(&walker, walk))
		abort();
	stage->sites.hops = NULL;
	if (walk_user(&walker, &plain) || plain.verdict != walk->verdict ||
	    plain.end != walk->end || plain.frames.count != walk->frames.count)
		abort();
	for (size_t i = 0; i < plain.frames.count; i++)
		if (!stage_same_frame(&plain.frames.items[i], &walk->frames.items[i]))
			abort();
	stage->sites.hops = hops;
	array_free(&plain.frames);
}

#endif
