/* SPDX-License-Identifier: GPL-2.0-only */
/* A runtime_host over memory that a test or a fuzzer provides, for the readers of runtimes. */
#ifndef TESTS_FAKE_RUNTIME_H
#define TESTS_FAKE_RUNTIME_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/reader.h"

struct fake_range {
	u64 address;
	const u8 *data;
	size_t size;
};

struct fake_symbol {
	const char *name;
	u64 address;
};

/**
 * struct fake_runtime - one process; it must not move after fake_runtime_init()
 * @process: what the reader sees
 * @reader: the reader under test
 * @ranges: the readable memory, whose bytes the caller owns. A read must lie in one range.
 * @symbols: what the binary exports
 * @stack: the result of the last fake_runtime_event()
 * @functions: every function that the reader has saved, by id - 1
 * @sink: fills @functions
 * @err: for @stack
 * @warning: the code and the message of the last warning, or ""
 * @reads: how many ranges the reader has asked for
 */
struct fake_runtime {
	struct runtime_process process;
	const struct runtime_reader *reader;
	ARRAY(struct fake_range) ranges;
	ARRAY(struct fake_symbol) symbols;
	struct managed_stack stack;
	ARRAY(struct managed_function *) functions;
	struct record_sink sink;
	struct tracedec_error err;
	char warning[512];
	u64 reads;
};

static inline struct fake_runtime *fake_runtime_of(struct runtime_process *process)
{
	return container_of(process, struct fake_runtime, process);
}

static inline bool fake_runtime_copy(const struct fake_runtime *fake,
				     const struct remote_range *want)
{
	size_t low = 0, high = fake->ranges.count;

	/* Where the ranges are in ascending order, that finds the right one sooner. */
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (fake->ranges.items[middle].address <= want->address)
			low = middle;
		else
			high = middle;
	}
	for (size_t i = 0; i < fake->ranges.count; i++) {
		const struct fake_range *range =
			&fake->ranges.items[(low + i) % fake->ranges.count];
		u64 at = want->address - range->address;

		if (at < range->size && want->size <= range->size - at) {
			memcpy(want->to, range->data + at, want->size);
			return true;
		}
	}
	return !want->size;
}

static inline size_t fake_runtime_read(struct runtime_process *process,
				       const struct remote_range *ranges, size_t count)
{
	struct fake_runtime *fake = fake_runtime_of(process);
	size_t done = 0;

	fake->reads += count;
	while (done < count && fake_runtime_copy(fake, &ranges[done]))
		done++;
	return done;
}

static inline u64 fake_runtime_symbol(struct runtime_process *process, const char *name)
{
	array_for_each(symbol, &fake_runtime_of(process)->symbols) {
		if (!strcmp(symbol->name, name))
			return symbol->address;
	}
	return 0;
}

static inline void fake_runtime_warn(struct runtime_process *process, const char *code,
				     const char *message)
{
	struct fake_runtime *fake = fake_runtime_of(process);

	snprintf(fake->warning, sizeof(fake->warning), "%s: %s", code, message);
}

static inline int fake_runtime_put(struct record_sink *sink, const struct record *record,
				   struct tracedec_error *err)
{
	struct fake_runtime *fake = container_of(sink, struct fake_runtime, sink);
	const struct function_record *from = &record->function;
	struct managed_function *function;

	if (from->id <= fake->functions.count)
		return 0;
	function = managed_function_new(from->name, from->module, from->file);
	if (function && array_push(&fake->functions, function))
		return 0;
	free(function);
	return fail_memory(err);
}

/* Add ranges and symbols next, and then call @reader->attach(). */
static inline void fake_runtime_init(struct fake_runtime *fake, const struct runtime_reader *reader,
				     const struct arch *arch)
{
	static const struct runtime_host host = { .read = fake_runtime_read,
						  .symbol = fake_runtime_symbol,
						  .warn = fake_runtime_warn };

	*fake = (struct fake_runtime){
		.process = { .host = &host,
			     .arch = arch,
			     .pid = 1,
			     .path = "/fake",
			     .read_budget = MAX_READ_BUDGET },
		.reader = reader,
		.stack = { .sink = &fake->sink, .err = &fake->err },
		.sink.put = fake_runtime_put,
	};
}

static inline void fake_runtime_map(struct fake_runtime *fake, u64 address, const void *data,
				    size_t size)
{
	if (!array_push(&fake->ranges, ((struct fake_range){ address, data, size })))
		abort();
}

static inline void fake_runtime_export(struct fake_runtime *fake, const char *name, u64 address)
{
	if (!array_push(&fake->symbols, ((struct fake_symbol){ name, address })))
		abort();
}

/* Runs one drain, a millisecond after @event, which is its only event. */
static inline int fake_runtime_event(struct fake_runtime *fake, const struct record *event)
{
	const struct runtime_reader *reader = fake->reader;
	int ret;

	fake->stack.frames.count = 0;
	fake->stack.steps.count = 0;
	fake->stack.event = event;
	fake->process.now = event->time + NSEC_PER_MSEC;
	runtime_refill_budget(&fake->process);
	ret = reader->begin_drain ? reader->begin_drain(&fake->process) : 0;
	ret = ret ?: reader->read_stack(&fake->process, event, &fake->stack);
	if (!ret && reader->end_drain)
		ret = reader->end_drain(&fake->process);
	return ret ?: fake->stack.error;
}

/* The function of a frame of the last event, or NULL if its name was not read. */
static inline const struct managed_function *fake_runtime_function(const struct fake_runtime *fake,
								   size_t frame)
{
	u32 id = fake->stack.frames.items[frame].function;

	return id == FUNCTION_NOT_READ ? NULL : fake->functions.items[id - 1];
}

/* Detaches the reader too. */
static inline void fake_runtime_free(struct fake_runtime *fake)
{
	fake->reader->detach(&fake->process);
	array_for_each(function, &fake->functions)
		free(*function);
	array_free(&fake->functions);
	array_free(&fake->ranges);
	array_free(&fake->symbols);
	array_free(&fake->stack.frames);
	array_free(&fake->stack.steps);
}

#endif
