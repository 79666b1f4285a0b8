// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "trace/tdc/history.h"

#define MIN_STACK_COPY_SLACK (2 * KIB)

static bool charge(struct history *history, size_t bytes)
{
	history->cost += bytes;
	return history->cost <= MAX_HISTORY_COST;
}

int history_add_thread(struct history *history, u32 pid, u32 tid)
{
	struct thread_history thread = { .pid = pid, .tid = tid, .cpu = ID_UNKNOWN };

	if (!charge(history, sizeof(thread)))
		return -E2BIG;
	return array_push(&history->threads, thread) ? 0 : -ENOMEM;
}

int history_need_stack(struct history *history, struct thread_history *thread)
{
	if (thread->stack)
		return 0;
	if (!charge(history, sizeof(*thread->stack)))
		return -E2BIG;
	thread->stack = calloc(1, sizeof(*thread->stack));
	return thread->stack ? 0 : -ENOMEM;
}

int chain_resize(struct history *history, struct chain *chain, u64 kept, u64 added)
{
	if (kept > chain->depth || added > MAX_CHAIN_DEPTH - kept)
		return -E2BIG;
	if (kept + added > chain->capacity) {
		u32 capacity = min(2 * (kept + added) + 16, (u64)MAX_CHAIN_DEPTH);
		u64 *memory;

		if (!charge(history, capacity * sizeof(u64)))
			return -E2BIG;
		memory = malloc(capacity * sizeof(u64));
		if (!memory)
			return -ENOMEM;
		if (kept)
			memcpy(memory + capacity - kept, chain->memory + chain->capacity - kept,
			       kept * sizeof(u64));
		free(chain->memory);
		chain->memory = memory;
		chain->capacity = capacity;
	}
	chain->depth = kept + added;
	return 0;
}

int stack_copy_reset(struct history *history, struct stack_history *stack, u64 index, u64 address)
{
	if (index > stack->copies.count || index >= MAX_STACK_COPIES ||
	    !charge(history, sizeof(struct stack_copy)))
		return -E2BIG;
	if (index < stack->copies.count)
		free(stack->copies.items[index].words);
	else if (!array_push(&stack->copies, (struct stack_copy){}))
		return -ENOMEM;
	stack->copies.items[index] = (struct stack_copy){ .address = address, .last_end = address };
	return 0;
}

int stack_copy_cover(struct history *history, struct stack_copy *copy, u64 address, u64 size)
{
	s64 low = address - copy->address;
	u64 below = 0, above = 0, slack, *words;

	if (low % 8 || low < -(s64)MAX_STACK_COPY_SIZE || low > (s64)MAX_STACK_COPY_SIZE ||
	    size > MAX_SNAPSHOT_SIZE)
		return -E2BIG;
	size = ALIGN_UP(size, 8);

	/* Slack on the side that grows keeps the copying linear. */
	slack = copy->size / 16 * 8 + MIN_STACK_COPY_SLACK;
	if (low < 0)
		below = slack - low;
	if (low + (s64)size > (s64)copy->size)
		above = low + size - copy->size + (copy->size ? slack : 0);
	if (!below && !above && copy->words)
		return 0;

	size = below + copy->size + above;
	if (!charge(history, size))
		return -E2BIG;
	words = calloc(size / 8 + 1, sizeof(u64));
	if (!words)
		return -ENOMEM;
	if (copy->size)
		memcpy(words + below / 8, copy->words, copy->size);
	free(copy->words);
	copy->words = words;
	copy->address -= below;
	copy->size = size;
	return 0;
}

static void free_stack(struct stack_history *stack)
{
	if (!stack)
		return;
	array_for_each(copy, &stack->copies)
		free(copy->words);
	array_free(&stack->copies);
	free(stack->kernel.memory);
	free(stack->chain.memory);
	free(stack->named.memory);
	free(stack);
}

void history_clear(struct history *history)
{
	array_for_each(thread, &history->threads)
		free_stack(thread->stack);
	history->threads.count = 0;
	history->time = 0;
	history->cost = 0;
}

void history_free(struct history *history)
{
	history_clear(history);
	array_free(&history->threads);
}
