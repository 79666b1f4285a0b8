/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The interned objects of the public model, and a worker's way to them.
 *
 * A catalog is one worker's private cache in front of the shared table. If memory runs out its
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

#define NR_TRAILS 16

struct trail_step {
	const struct tracedec_frame *frame;
	const struct tracedec_stack *stack;
	u64 hash; /* of the frames from the root to here */
};

/* Zero it, then set @table, and @arena if the table is never swept. */
struct catalog {
	struct intern *table;
	struct arena *arena;
	bool failed;
	struct recent_stack *recent;
	ARRAY(struct trail_step) trails[NR_TRAILS]; /* the last stacks, root first */
};

/* Forgets what it has cached, as it must before a sweep. */
void catalog_clear(struct catalog *catalog);

/* @object has no padding, and its pointers are interned. */
const void *catalog_add(struct catalog *catalog, const void *object, size_t size);

/* NULL stays NULL. */
const char *catalog_string(struct catalog *catalog, const char *text);

const struct tracedec_module *catalog_module(struct catalog *catalog, const char *name,
					     const char *path, const char *build_id,
					     enum tracedec_code code, enum image_state state);

/* The strings of @frame need not be interned. */
const struct tracedec_frame *catalog_frame(struct catalog *catalog, struct tracedec_frame frame);

/* @frames are leaf first. Stacks of one @tid tend to share their outer frames. */
const struct tracedec_stack *catalog_stack(struct catalog *catalog, u32 tid,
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
void mark_stack(const struct tracedec_stack *stack);
void mark_waker(const struct tracedec_waker *waker);
void mark_region(const struct tracedec_region *region);

#endif
