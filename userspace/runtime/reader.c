// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runtime/reader.h"

/* No machine has smaller pages. */
#define MIN_PAGE_SIZE (4 * KIB)

#define MAX_LINE (BIT(24) - 1)

size_t runtime_read_ranges(struct runtime_process *process, const struct remote_range *ranges,
			   size_t count)
{
	size_t allowed;

	for (allowed = 0; allowed < count; allowed++) {
		u64 cost = 1 + ranges[allowed].size / MIN_PAGE_SIZE;

		if (cost > process->read_budget)
			break;
		process->read_budget -= cost;
	}
	return allowed ? process->host->read(process, ranges, allowed) : 0;
}

bool runtime_read(struct runtime_process *process, u64 address, void *to, size_t size)
{
	return runtime_read_ranges(process, &(struct remote_range){ address, to, size }, 1);
}

bool runtime_read_word(struct runtime_process *process, u64 address, u64 *word)
{
	*word = 0;
	return runtime_read(process, address, word, process->arch->word_size);
}

/* The page after the string may not be mapped, so no read crosses into the next page. */
bool runtime_read_string(struct runtime_process *process, u64 address, char *to, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = min(size - done, MIN_PAGE_SIZE - (size_t)((address + done) % MIN_PAGE_SIZE));
		if (!runtime_read(process, address + done, to + done, part))
			return false;
		if (memchr(to + done, 0, part))
			return true;
	}
	return false;
}

void runtime_warn(struct runtime_process *process, const char *code, const char *format, ...)
{
	char message[256];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	process->host->warn(process, code, message);
}

static const char *copy_name(char **to, const char *name)
{
	size_t length = strnlen(name, MAX_MANAGED_NAME);
	char *copy = memcpy(*to, name, length);

	copy[length] = '\0';
	*to += length + 1;
	return copy;
}

struct managed_function *managed_function_new(const char *name, const char *module,
					      const char *file)
{
	size_t size = strnlen(name, MAX_MANAGED_NAME) + 1 + strnlen(module, MAX_MANAGED_NAME) + 1 +
		      strnlen(file, MAX_MANAGED_NAME) + 1;
	struct managed_function *function = malloc(sizeof(*function) + size);
	char *strings;

	if (!function)
		return NULL;
	strings = (char *)(function + 1);
	*function = (struct managed_function){};
	function->name = copy_name(&strings, name);
	function->module = copy_name(&strings, module);
	function->file = copy_name(&strings, file);
	return function;
}

static void save_function(struct managed_stack *stack, struct managed_function *function)
{
	const struct record *event = stack->event;
	struct record record = {
		.type = RECORD_FUNCTION,
		.cpu = ID_UNKNOWN,
		.time = event->time,
		.pid = event->pid,
		.tid = event->pid,
	};

	while (function->id == FUNCTION_NOT_READ)
		function->id = ++stack->last_id;
	function->saved_until = add_capped(event->time, FUNCTION_LIFETIME_NS);
	record.function = (struct function_record){ function->id, function->name, function->module,
						    function->file };
	stack->error = stack->error ?: stack->sink->put(stack->sink, &record, stack->err);
}

void managed_stack_add_frame(struct managed_stack *stack, u64 anchor,
			     struct managed_function *function, u32 line, unsigned int flags)
{
	struct managed_frame frame = { anchor, FUNCTION_NOT_READ, line <= MAX_LINE ? line : 0,
				       flags };

	if (stack->frames.count == MAX_MANAGED_FRAMES) {
		stack->frames.items[MAX_MANAGED_FRAMES - 1].flags |= MANAGED_GAP;
		return;
	}
	if (function && stack->event->time >= function->saved_until)
		save_function(stack, function);
	if (function)
		frame.function = function->id;
	if (!array_push(&stack->frames, frame))
		stack->error = stack->error ?: fail_memory(stack->err);
}

void managed_stack_add_step(struct managed_stack *stack, struct managed_step step)
{
	if (stack->steps.count < MAX_MANAGED_FRAMES && !array_push(&stack->steps, step))
		stack->error = stack->error ?: fail_memory(stack->err);
}
