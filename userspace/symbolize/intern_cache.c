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

void catalog_clear(struct catalog *catalog)
{
	free(catalog->recent);
	for (size_t i = 0; i < NR_TRAILS; i++)
		array_free(&catalog->trails[i]);
	*catalog = (struct catalog){ .table = catalog->table, .arena = catalog->arena };
}

const void *catalog_add(struct catalog *catalog, const void *object, size_t size)
{
	const void *copy =
		catalog->failed ? NULL : intern(catalog->table, catalog->arena, object, size);

	catalog->failed = !copy;
	return copy;
}

/*
 * A string is interned with its NUL, so that no name, however crafted, can equal a struct: those
 * that end in a zero byte hold a pointer, which has zero bytes before that.
 */
const char *catalog_string(struct catalog *catalog, const char *text)
{
	return text ? catalog_add(catalog, text, strlen(text) + 1) : NULL;
}

const struct tracedec_module *catalog_module(struct catalog *catalog, const char *name,
					     const char *path, const char *build_id,
					     enum tracedec_code code, enum image_state state)
{
	const struct module module = {
		.public.name = catalog_string(catalog, name),
		.public.path = catalog_string(catalog, path),
		.public.build_id = catalog_string(catalog, build_id),
		.public.code = code,
		.state = state,
	};

	return catalog_add(catalog, &module, sizeof(module));
}

const struct tracedec_frame *catalog_frame(struct catalog *catalog, struct tracedec_frame frame)
{
	frame.name = catalog_string(catalog, frame.name);
	frame.file = catalog_string(catalog, frame.file);
	return catalog_add(catalog, &frame, sizeof(frame));
}

static const struct tracedec_stack *
extend(struct catalog *catalog, const struct tracedec_stack *caller, const struct trail_step *step)
{
	struct recent_stack *recent = &catalog->recent[step->hash % NR_RECENT];
	const struct tracedec_stack key = { caller, step->frame };

	if (recent->stack && recent->key.caller == caller && recent->key.frame == step->frame)
		return recent->stack;
	recent->key = key;
	recent->stack =
		intern_hashed(catalog->table, catalog->arena, &key, sizeof(key), step->hash);
	catalog->failed |= !recent->stack;
	return recent->stack;
}

const struct tracedec_stack *catalog_stack(struct catalog *catalog, u32 tid,
					   const struct tracedec_frame *const *frames, size_t count)
{
	__auto_type trail = &catalog->trails[tid % NR_TRAILS];
	size_t shared = 0, most = min(count, trail->count);
	struct trail_step *steps;

	if (!catalog->recent)
		catalog->recent = calloc_resident(NR_RECENT, sizeof(*catalog->recent));
	if (!catalog->recent || !array_reserve(trail, count))
		catalog->failed = true;
	if (catalog->failed || !count)
		return NULL;
	steps = trail->items;
	while (shared < most && steps[shared].frame == frames[count - 1 - shared])
		shared++;
	if (shared < count)
		trail->count = count;

	/* Hashing frames, not callers, lets the cache misses of all the new links overlap. */
	for (size_t i = shared; i < count; i++) {
		steps[i].frame = frames[count - 1 - i];
		steps[i].hash = hash_pair(i ? steps[i - 1].hash : 0, (uintptr_t)steps[i].frame);
		__builtin_prefetch(&catalog->recent[steps[i].hash % NR_RECENT]);
		intern_prefetch(catalog->table, steps[i].hash);
	}
	for (size_t i = shared; i < count; i++)
		steps[i].stack = extend(catalog, i ? steps[i - 1].stack : NULL, &steps[i]);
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
}

static void mark_frame(const struct tracedec_frame *frame)
{
	if (!mark(frame))
		return;
	mark(frame->name);
	mark(frame->file);
	if (!mark(frame->module))
		return;
	mark(frame->module->name);
	mark(frame->module->path);
	mark(frame->module->build_id);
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
