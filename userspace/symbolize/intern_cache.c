// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/hash.h"
#include "base/resident.h"
#include "symbolize/intern_cache.h"

#define NR_RECENT 8192

struct recent_stack {
	struct tracedec_stack key;
	const struct tracedec_stack *stack;
};

void intern_cache_clear(struct intern_cache *intern_cache)
{
	free(intern_cache->recent);
	for (size_t i = 0; i < NR_LAST_STACKS; i++)
		array_free(&intern_cache->last_stacks[i]);
	*intern_cache =
		(struct intern_cache){ .table = intern_cache->table, .arena = intern_cache->arena };
}

const void *intern_cache_add(struct intern_cache *intern_cache, const void *object, size_t size)
{
	const void *copy = intern_cache->failed ?
				   NULL :
				   intern(intern_cache->table, intern_cache->arena, object, size);

	intern_cache->failed = !copy;
	return copy;
}

/*
 * A string is interned with its NUL, so that no name, however crafted, can equal a struct: those
 * that end in a zero byte hold a pointer, which has zero bytes before that.
 */
const char *intern_cache_string(struct intern_cache *intern_cache, const char *text)
{
	return text ? intern_cache_add(intern_cache, text, strlen(text) + 1) : NULL;
}

const struct tracedec_module *intern_cache_module(struct intern_cache *intern_cache,
						  const char *name, const char *path,
						  const char *build_id, enum tracedec_code code,
						  enum image_state state)
{
	const struct module module = {
		.public.name = intern_cache_string(intern_cache, name),
		.public.path = intern_cache_string(intern_cache, path),
		.public.build_id = intern_cache_string(intern_cache, build_id),
		.public.code = code,
		.state = state,
	};

	return intern_cache_add(intern_cache, &module, sizeof(module));
}

const struct tracedec_frame *intern_cache_frame(struct intern_cache *intern_cache,
						struct tracedec_frame frame)
{
	frame.name = intern_cache_string(intern_cache, frame.name);
	frame.file = intern_cache_string(intern_cache, frame.file);
	return intern_cache_add(intern_cache, &frame, sizeof(frame));
}

static const struct tracedec_stack *extend(struct intern_cache *intern_cache,
					   const struct tracedec_stack *caller,
					   const struct last_stack_entry *step)
{
	struct recent_stack *recent = &intern_cache->recent[step->hash % NR_RECENT];
	const struct tracedec_stack key = { caller, step->frame };

	if (recent->stack && recent->key.caller == caller && recent->key.frame == step->frame)
		return recent->stack;
	recent->key = key;
	recent->stack = intern_hashed(intern_cache->table, intern_cache->arena, &key, sizeof(key),
				      step->hash);
	intern_cache->failed |= !recent->stack;
	return recent->stack;
}

const struct tracedec_stack *intern_cache_stack(struct intern_cache *intern_cache, u32 tid,
						const struct tracedec_frame *const *frames,
						size_t count)
{
	__auto_type last = &intern_cache->last_stacks[tid % NR_LAST_STACKS];
	size_t shared = 0, most = min(count, last->count);
	struct last_stack_entry *steps;

	if (!intern_cache->recent)
		intern_cache->recent = calloc_resident(NR_RECENT, sizeof(*intern_cache->recent));
	if (!intern_cache->recent || !array_reserve(last, count))
		intern_cache->failed = true;
	if (intern_cache->failed || !count)
		return NULL;
	steps = last->items;
	while (shared < most && steps[shared].frame == frames[count - 1 - shared])
		shared++;
	if (shared < count)
		last->count = count;

	/* Hashing frames, not callers, lets the cache misses of all the new links overlap. */
	for (size_t i = shared; i < count; i++) {
		steps[i].frame = frames[count - 1 - i];
		steps[i].hash = hash_pair(i ? steps[i - 1].hash : 0, (uintptr_t)steps[i].frame);
		__builtin_prefetch(&intern_cache->recent[steps[i].hash % NR_RECENT]);
		intern_prefetch(intern_cache->table, steps[i].hash);
	}
	for (size_t i = shared; i < count; i++)
		steps[i].stack = extend(intern_cache, i ? steps[i - 1].stack : NULL, &steps[i]);
	return steps[count - 1].stack;
}

static bool mark(const void *object)
{
	return object && intern_mark(object);
}

void mark_thread(const struct tracedec_thread *thread)
{
	if (!mark(thread))
		return;
	mark(thread->name);
	mark(thread->process_name);
	mark(thread->cgroup);
	mark(thread->command);
}

void mark_module(const struct tracedec_module *module)
{
	if (!mark(module))
		return;
	mark(module->name);
	mark(module->path);
	mark(module->build_id);
}

static void mark_frame(const struct tracedec_frame *frame)
{
	if (!mark(frame))
		return;
	mark(frame->name);
	mark(frame->file);
	mark_module(frame->module);
}

void mark_stack(const struct tracedec_stack *stack)
{
	for (; mark(stack); stack = stack->caller)
		mark_frame(stack->frame);
}

void mark_waker(const struct tracedec_waker *waker)
{
	if (!mark(waker))
		return;
	mark(waker->name);
	mark_stack(waker->stack);
}

void mark_region(const struct tracedec_region *region)
{
	if (mark(region))
		mark(region->path);
}
