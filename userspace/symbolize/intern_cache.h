/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The interned objects of the public model, and a worker's way to them.
 *
 * An intern cache is one worker's private cache in front of the shared table. If memory runs out its
 * functions return NULL and it is marked as failed, so a worker checks once for each record.
 */
#ifndef SYMBOLIZE_INTERN_CACHE_H
#define SYMBOLIZE_INTERN_CACHE_H

#include <tracedec/model.h>

#include "base/array.h"
#include "image/image.h"
#include "symbolize/intern.h"

struct module {
	struct tracedec_module public;
	u64 state; /* enum image_state; IMAGE_LOADED if no file is needed */
};

struct thread {
	struct tracedec_thread public;
	u64 wanted; /* it passes the session's filters */
};

#define NR_LAST_STACKS 16

struct last_stack_entry {
	const struct tracedec_frame *frame;
	const struct tracedec_stack *stack;
	u64 hash; /* of the frames from the root to here */
};

/* Zero it, then set @table, and @arena if the table is never swept. */
struct intern_cache {
	struct intern *table;
	struct arena *arena;
	bool failed;
	struct recent_stack *recent;
	ARRAY(struct last_stack_entry)
	last_stacks[NR_LAST_STACKS]; /* the last stacks, root first */
};

/* Forgets what it has cached, as it must before a sweep. */
void intern_cache_clear(struct intern_cache *intern_cache);

/* @object has no padding, and its pointers are interned. */
const void *intern_cache_add(struct intern_cache *intern_cache, const void *object, size_t size);

/* NULL stays NULL. */
const char *intern_cache_string(struct intern_cache *intern_cache, const char *text);

const struct tracedec_module *intern_cache_module(struct intern_cache *intern_cache,
						  const char *name, const char *path,
						  const char *build_id, enum tracedec_code code,
						  enum image_state state);

/* The strings of @frame need not be interned. */
const struct tracedec_frame *intern_cache_frame(struct intern_cache *intern_cache,
						struct tracedec_frame frame);

/* @frames are leaf first. Stacks of one @tid tend to share their outer frames. */
const struct tracedec_stack *intern_cache_stack(struct intern_cache *intern_cache, u32 tid,
						const struct tracedec_frame *const *frames,
						size_t count);

static inline enum image_state module_state(const struct tracedec_module *module)
{
	return container_of(module, const struct module, public)->state;
}

static inline bool thread_is_wanted(const struct tracedec_thread *thread)
{
	return container_of(thread, const struct thread, public)->wanted;
}

/* Each marks an object, which may be NULL, and all that it points to, for intern_sweep(). */
void mark_thread(const struct tracedec_thread *thread);
void mark_module(const struct tracedec_module *module);
void mark_stack(const struct tracedec_stack *stack);
void mark_waker(const struct tracedec_waker *waker);
void mark_region(const struct tracedec_region *region);

#endif
