// SPDX-License-Identifier: GPL-2.0-only
/* The shared intern table, against a model and under many threads. */
#include <pthread.h>

#include "symbolize/intern_cache.h"

#include <kselftest_harness.h>

#define THREADS 16
#define KEYS 20000
#define DEPTH 12

struct racer {
	struct intern *table;
	pthread_barrier_t *start;
	unsigned int stride;
	const struct tracedec_stack *stacks[KEYS];
};

static const char *const names[] = { "north", "east", "south", "west" };

/* The stack whose frames spell @key in base 4, leaf first. */
static const struct tracedec_stack *stack_of(struct intern_cache *intern_cache, unsigned int key)
{
	const struct tracedec_module *module = intern_cache_module(
		intern_cache, "m", "/m", "", TRACEDEC_CODE_NATIVE, IMAGE_LOADED);
	const struct tracedec_frame *frames[DEPTH];

	for (int i = 0; i < DEPTH; i++) {
		struct tracedec_frame frame = { .name = names[key >> 2 * i & 3], .module = module };

		frames[i] = intern_cache_frame(intern_cache, frame);
	}
	return intern_cache_stack(intern_cache, key, frames, DEPTH);
}

static bool spells(const struct tracedec_stack *stack, unsigned int key)
{
	for (int i = 0; i < DEPTH; i++, stack = stack->caller) {
		if (!stack || strcmp(stack->frame->name, names[key >> 2 * i & 3]) != 0)
			return false;
	}
	return !stack;
}

static void *race(void *arg)
{
	struct racer *racer = arg;
	struct intern_cache intern_cache = { .table = racer->table };

	pthread_barrier_wait(racer->start);
	for (unsigned int i = 0; i < KEYS; i++) {
		unsigned int key = i * racer->stride % KEYS;

		racer->stacks[key] = stack_of(&intern_cache, key);
	}
	intern_cache_clear(&intern_cache);
	return NULL;
}

TEST(sixteen_threads_get_one_copy_of_each_stack)
{
	static const unsigned int strides[] = { 1, 3, 7,
						19999 }; /* none shares a factor with KEYS */
	static struct racer racers[THREADS];
	struct intern *table = intern_new();
	pthread_t threads[THREADS];
	pthread_barrier_t start;

	pthread_barrier_init(&start, NULL, THREADS);
	for (int i = 0; i < THREADS; i++) {
		racers[i].table = table;
		racers[i].start = &start;
		racers[i].stride = strides[i % ARRAY_SIZE(strides)];
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, race, &racers[i]));
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (unsigned int key = 0; key < KEYS; key++) {
		ASSERT_TRUE(spells(racers[0].stacks[key], key));
		for (int i = 1; i < THREADS; i++)
			ASSERT_EQ(racers[0].stacks[key], racers[i].stacks[key]);
	}
	intern_free(table);
}

TEST(table_agrees_with_a_model_through_sweeps)
{
	static const void *model[3000];
	struct intern *table = intern_new();
	struct intern_stats stats;
	unsigned int seed = 7;

	for (int round = 0; round < 50; round++) {
		size_t kept = 0;

		for (int i = 0; i < 1000; i++) {
			unsigned int key = rand_r(&seed) % ARRAY_SIZE(model);
			char text[128];
			int len = snprintf(text, sizeof(text), "%*u", key % 100, key);
			const void *copy = intern(table, NULL, text, len + 1);

			ASSERT_STREQ(text, copy);
			ASSERT_TRUE(!model[key] || model[key] == copy);
			model[key] = copy;
		}
		for (size_t key = 0; key < ARRAY_SIZE(model); key++) {
			if (model[key] && rand_r(&seed) % 3)
				kept += intern_mark(model[key]);
			else
				model[key] = NULL;
		}
		intern_sweep(table);
		intern_stats(table, &stats);
		ASSERT_EQ(kept, stats.count);
	}
	intern_free(table);
}

TEST(a_marked_stack_keeps_its_callers_frames_and_names)
{
	struct intern_cache intern_cache = { .table = intern_new() };
	const struct tracedec_stack *kept = stack_of(&intern_cache, 0);
	struct intern_stats stats;

	for (unsigned int key = 1; key < 1000; key++)
		stack_of(&intern_cache, key);
	intern_cache_clear(&intern_cache);
	mark_stack(kept);
	intern_sweep(intern_cache.table);
	intern_stats(intern_cache.table, &stats);
	/* Its links, one frame and one module, and the strings "north", "m", "/m" and "". */
	EXPECT_EQ(DEPTH + 2 + 4, stats.count);
	EXPECT_EQ(kept, stack_of(&intern_cache, 0));
	intern_cache_clear(&intern_cache);
	intern_free(intern_cache.table);
}

TEST_HARNESS_MAIN
