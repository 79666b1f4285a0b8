// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/thread_origin.h"

/* A thread's outermost frames are clone, the C library's starter and then the start routine. */
#define LIBRARY_FRAMES 2

static struct image *origin_by_frames(const struct unwind_result *result)
{
	const struct unwind_frame *frames = result->frames.items;
	size_t root = result->frames.count - 1;
	/* A chain ends at the starter, since clone has no frame. */
	size_t skipped = frames[root].sp || frames[root].info->entry ? LIBRARY_FRAMES : 1;

	for (size_t i = root - min(root, skipped); i <= root; i++) {
		if (frames[i].info->image)
			return frames[i].info->image;
	}
	return NULL;
}

/* The outermost frames never return, so the words at the top of the stack are theirs. */
static struct image *origin_by_words(const struct unwind_input *input)
{
	struct memory memory = memory_of(input->pc_cache->arch, input->stack, SEGMENT_USER_STACK);
	const struct segment *top = NULL;
	struct image *library = NULL;
	u64 mask = input->pointer_mask | arch_instruction_set_bits(input->pc_cache->arch), word;
	for (u32 i = 0; i < memory.nr_segments; i++) {
		if (memory.segments[i].kind == SEGMENT_USER_STACK)
			top = &memory.segments[i];
	}
	for (u64 at = top ? top->size / memory.word_size : 0; at--;) {
		struct pc_info *info;

		if (!memory_word(&memory, top->address + at * memory.word_size, &word))
			break;
		info = pc_info_at(input->pc_cache, input->layout, (word & ~mask) - 1, input->time);
		if (info->kind != PC_FILE || pc_call(input->pc_cache, info) == CALL_NONE)
			continue;
		if (library && info->image != library)
			return info->image;
		library = info->image;
	}
	return library;
}

struct image *thread_origin(const struct unwind_input *input, const struct unwind_result *result)
{
	const u32 partial =
		TRACECAP_STACK_SNAPSHOT_LIMIT | TRACECAP_STACK_SNAPSHOT_CUT | TRACECAP_STACK_NO_TOP;

	if (result->end == END_ROOT)
		return origin_by_frames(result);
	return input->stack->flags & partial ? NULL : origin_by_words(input);
}
