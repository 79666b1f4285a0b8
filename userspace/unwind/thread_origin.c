// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/thread_origin.h"

/* A thread's outermost frames are clone, the C library's starter and then the start routine. */
#define LIBRARY_FRAMES 2

static struct image *origin_by_frames(const struct walk *walk)
{
	const struct walk_frame *frames = walk->frames.items;
	size_t root = walk->frames.count - 1;
	/* A chain ends at the starter, since clone has no frame. */
	size_t skipped = frames[root].sp || frames[root].site->entry ? LIBRARY_FRAMES : 1;

	for (size_t i = root - min(root, skipped); i <= root; i++) {
		if (frames[i].site->image)
			return frames[i].site->image;
	}
	return NULL;
}

/* The outermost frames never return, so the words at the top of the stack are theirs. */
static struct image *origin_by_words(const struct walker *walker)
{
	struct memory memory = memory_of(walker->stack, 0);
	const struct segment *top = NULL;
	struct image *library = NULL;
	u64 word;

	for (u32 i = 0; i < memory.nr_segments; i++) {
		if (!(memory.segments[i].flags & TRACECAP_SEGMENT_KERNEL))
			top = &memory.segments[i];
	}
	for (u64 at = top ? top->size / sizeof(word) : 0; at--;) {
		struct site *site;

		if (!memory_word(&memory, top->address + at * sizeof(word), &word))
			break;
		site = site_at(walker->sites, walker->layout, (word & ~walker->pointer_mask) - 1,
			       walker->time);
		if (site->kind != SITE_FILE || site_call(walker->sites, site) == CALL_NONE)
			continue;
		if (library && site->image != library)
			return site->image;
		library = site->image;
	}
	return library;
}

struct image *origin_of_thread(const struct walker *walker, const struct walk *walk)
{
	const u32 partial =
		TRACECAP_STACK_SNAPSHOT_LIMIT | TRACECAP_STACK_SNAPSHOT_CUT | TRACECAP_STACK_NO_TOP;

	if (walk->end == END_ROOT)
		return origin_by_frames(walk);
	return walker->stack->flags & partial ? NULL : origin_by_words(walker);
}
