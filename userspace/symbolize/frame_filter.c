// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "symbolize/frame_filter.h"

typedef bool frame_test(const struct tracedec_frame *frame);

static bool is_managed(const struct tracedec_frame *frame)
{
	return frame->flags & TRACEDEC_FRAME_MANAGED;
}

static bool is_not_managed(const struct tracedec_frame *frame)
{
	return !is_managed(frame);
}

static bool is_not_interpreter(const struct tracedec_frame *frame)
{
	return !(frame->flags & TRACEDEC_FRAME_INTERPRETER);
}

/* JIT code without a name is called after its module, or "[unknown]". */
static bool is_named_jit_code(const struct tracedec_frame *frame)
{
	return frame->module->code == TRACEDEC_CODE_JIT && frame->name != frame->module->name &&
	       strcmp(frame->name, "[unknown]") != 0;
}

static bool any(const struct tracedec_frame *const *frames, size_t count, frame_test *test)
{
	for (size_t i = 0; i < count; i++) {
		if (test(frames[i]))
			return true;
	}
	return false;
}

static size_t keep_if(const struct tracedec_frame **frames, size_t count, frame_test *test)
{
	const struct tracedec_frame *gap = NULL;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct tracedec_frame *frame = frames[i];

		if (frame->flags & TRACEDEC_FRAME_GAP) {
			gap = kept ? frame : NULL;
		} else if (test(frame)) {
			if (gap)
				frames[kept++] = gap;
			gap = NULL;
			frames[kept++] = frame;
		}
	}
	return kept;
}

size_t filter_frames(const struct tracedec_frame **frames, size_t count, enum tracedec_frames mode)
{
	if (any(frames, count, is_managed))
		return keep_if(frames, count,
			       mode == TRACEDEC_FRAMES_LANGUAGE ? is_managed :
			       mode == TRACEDEC_FRAMES_NATIVE	? is_not_managed :
								  is_not_interpreter);
	/* Where only a perf map or a jitdump names the code, that code is the language's. */
	if (mode == TRACEDEC_FRAMES_LANGUAGE && any(frames, count, is_named_jit_code))
		return keep_if(frames, count, is_named_jit_code);
	return count;
}
