/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finding the frames of generated code in a stack snapshot.
 *
 * The recorder does not unwind native code. So where native frames lie below Java frames, it follows
 * every word that may return into the code cache. Some of those are stale. They do no harm, since
 * the decoder shows only the frames whose slots its own walk comes to.
 */
#ifndef RUNTIME_HOTSPOT_STACK_WALK_H
#define RUNTIME_HOTSPOT_STACK_WALK_H

#include "runtime/hotspot/frame.h"

/**
 * struct java_walk - a walk; zero it once, and reuse it
 * @snapshot: the evidence
 * @frames: the result, by ascending slot
 * @visited: the slots of the frames that a search has found
 * @is_partial: the snapshot stops short of the top of the stack
 * @budget: the frames that the walk may still look at
 */
struct java_walk {
	struct java_snapshot snapshot;
	ARRAY(struct java_frame) frames;
	struct table visited;
	bool is_partial;
	u32 budget;
};

void java_walk_stack(struct java_walk *walk, struct jvm *jvm, const struct raw_stack *stack);
void java_walk_free(struct java_walk *walk);

/* Adds @frame, which has been described, and its callers. Returns true if they are rooted. */
bool java_walk_follow(struct java_walk *walk, struct java_frame frame);

/* leaf.c: adds the frame that was interrupted in generated code, and its callers. */
void java_walk_from_leaf(struct java_walk *walk, struct java_frame leaf);

#endif
