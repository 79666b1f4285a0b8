// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/evaluator_calls.h"

/* The anchor of a frame whose call the walk has not found. */
#define UNPLACED (UINT64_MAX - 1)

/*
 * The compiler moves the rarely run code of a function to a part with its own unwind entry, which
 * has no name in a stripped file. A frame there is known by @image and by @frame_size.
 */
struct evaluator {
	u64 address;
	const struct image *image;
	u64 frame_size;
};

static u64 frame_size(const struct unwind_result *walk, const struct unwind_frame *frame)
{
	bool last = frame + 1 == walk->frames.items + walk->frames.count;

	return last || frame->gap || !frame[1].sp ? 0 : frame[1].sp - frame->sp;
}

static bool starts_at(const struct unwind_frame *frame, u64 address)
{
	const struct pc_info *info = frame->info;

	/* The pc_info of a caller is that of the byte before its pc. */
	return info->kind == PC_FILE && info->rule &&
	       frame->pc - address - (info->address - info->rule->function_start) <= 1;
}

static bool is_call(const struct evaluator *evaluator, const struct unwind_result *walk,
		    const struct unwind_frame *frame)
{
	if (!frame->sp)
		return false;
	return starts_at(frame, evaluator->address) ||
	       (evaluator->frame_size && frame->info->image == evaluator->image &&
		frame_size(walk, frame) == evaluator->frame_size);
}

static size_t count_calls(const struct evaluator *evaluator, const struct unwind_result *walk)
{
	size_t count = 0;

	array_for_each(frame, &walk->frames)
		count += is_call(evaluator, walk, frame);
	return count;
}

static void learn_frame_size(struct evaluator *evaluator, const struct unwind_result *walk)
{
	array_for_each(frame, &walk->frames) {
		if (frame->sp && starts_at(frame, evaluator->address)) {
			evaluator->image = frame->info->image;
			evaluator->frame_size = max(evaluator->frame_size, frame_size(walk, frame));
		}
	}
}

struct managed_frame *evaluator_calls_anchor(const struct unwind_result *walk,
					     const struct managed_frame *frames, size_t count)
{
	struct managed_frame *anchored = malloc(count * sizeof(*anchored));
	struct evaluator evaluator = { .address = frames[0].anchor };
	size_t calls = count_calls(&evaluator, walk), next = 0;
	bool skip;

	if (!anchored)
		return NULL;
	if (calls < count) {
		learn_frame_size(&evaluator, walk);
		calls = count_calls(&evaluator, walk);
	}
	/* The innermost call has no frame in the list at its very start and end. */
	skip = calls == count + 1;
	for (size_t i = 0; i < count; i++) {
		anchored[i] = frames[i];
		anchored[i].anchor = UNPLACED;
		anchored[i].flags &= ~MANAGED_BY_CALL;
	}
	array_for_each(frame, &walk->frames) {
		if (next < count && is_call(&evaluator, walk, frame)) {
			if (!skip)
				anchored[next++].anchor = frame->sp;
			skip = false;
		}
		if (frame->gap && calls < count)
			break;
	}
	return anchored;
}
