/* SPDX-License-Identifier: GPL-2.0-only */
/* A fake process for the unwinder. It has one code mapping, and the test sets its rules. */
#ifndef TESTS_FAKE_PROCESS_H
#define TESTS_FAKE_PROCESS_H

#include "unwind/unwind.h"

#define FAKE_CODE 0x400000
#define FAKE_CODE_SIZE 0x1000
#define FAKE_STACK 0x7f0000

struct fake_process {
	struct address_space *space;
	struct layout layout;
	struct pc_cache pc_cache;
	struct unwind_result walk;
};

static inline void fake_process_open(struct fake_process *process, const struct arch *arch)
{
	const struct mapping code = {
		.start = FAKE_CODE,
		.end = FAKE_CODE + FAKE_CODE_SIZE,
		.kind = MAP_KIND_JIT,
		.symbol = "",
		.path = "",
	};

	*process =
		(struct fake_process){ .space = address_space_new(1, 0),
				       .pc_cache = { .arch = arch, .jit = jit_names_new(NULL) } };
	if (!process->space || !process->pc_cache.jit || address_space_map(process->space, &code) ||
	    layout_update(&process->layout, process->space, 1))
		abort();
}

static inline void fake_process_close(struct fake_process *process)
{
	pc_cache_clear(&process->pc_cache);
	jit_names_free(process->pc_cache.jit);
	array_free(&process->layout.ranges);
	array_free(&process->walk.frames);
	address_space_free(process->space);
}

static inline struct pc_info *fake_pc_info(struct fake_process *process, u64 address)
{
	return pc_info_at(&process->pc_cache, &process->layout, address, 1);
}

/* A rule with room for @nr_saved registers, which lives as long as the process. */
static inline struct rule *fake_rule(struct fake_process *process, u8 nr_saved)
{
	size_t size = sizeof(struct rule) + nr_saved * sizeof(struct rule_value);
	struct rule *rule = arena_alloc(&process->pc_cache.arena, size);

	if (!rule)
		abort();
	memset(rule, 0, size);
	rule->nr_saved = nr_saved;
	return rule;
}

static inline bool same_unwind_frame(const struct unwind_frame *a, const struct unwind_frame *b)
{
	return a->info == b->info && a->pc == b->pc && a->sp == b->sp && a->fp == b->fp &&
	       !memcmp(&a->step, &b->step, sizeof(a->step)) && a->method == b->method &&
	       a->fault == b->fault && a->interrupted == b->interrupted;
}

/* Unwinds with the step cache and without it, and aborts unless the results are identical. */
static inline void fake_process_unwind(struct fake_process *process, const struct raw_stack *stack,
				       u64 pointer_mask)
{
	const struct unwind_input input = { &process->pc_cache, &process->layout, stack, 1,
					    pointer_mask };
	struct unwind_result *walk = &process->walk, plain = {};
	struct cached_step *step_cache;

	fake_pc_info(process, FAKE_CODE);
	step_cache = process->pc_cache.step_cache;
	/* A test may have changed the rules since the last call. */
	memset(step_cache, 0, STEP_CACHE_SIZE * sizeof(*step_cache));
	if (unwind_user(&input, walk))
		abort();
	process->pc_cache.step_cache = NULL;
	if (unwind_user(&input, &plain) || plain.verdict != walk->verdict ||
	    plain.end != walk->end || plain.frames.count != walk->frames.count)
		abort();
	for (size_t i = 0; i < plain.frames.count; i++)
		if (!same_unwind_frame(&plain.frames.items[i], &walk->frames.items[i]))
			abort();
	process->pc_cache.step_cache = step_cache;
	array_free(&plain.frames);
}

#endif
