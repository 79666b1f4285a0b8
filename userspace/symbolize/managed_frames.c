// SPDX-License-Identifier: GPL-2.0-only
#include <tracedec/session.h>

#include "symbolize/evaluator_calls.h"
#include "symbolize/managed_frames.h"

#define NOT_READ "[name not read]"

/* @next to @end are the managed frames that have no place yet. */
struct merge {
	struct symbolizer *symbolizer;
	const struct unwind_result *walk;
	const struct unwind_input *input;
	const struct tracedec_thread *thread;
	const struct managed_frame *next;
	const struct managed_frame *end;
	const struct unwind_frame *native; /* the first native frame that has not been added */
	enum tracedec_verdict verdict;
};

static const struct tracedec_frame *intern_frame(struct intern_cache *intern_cache,
						 const struct managed_frame *managed,
						 const struct function_record *function)
{
	const char *module = *function->module ? function->module : "[jit]";
	struct tracedec_frame frame = {
		.name = *function->name ? function->name : NOT_READ,
		.module = intern_cache_module(intern_cache, module,
					      *function->file ? function->file : module, "",
					      TRACEDEC_CODE_JIT, IMAGE_LOADED),
		.file = *function->file ? function->file : NULL,
		.line = *function->file ? managed->line : 0,
		.flags = (managed->flags & MANAGED_STUB ? 0 : TRACEDEC_FRAME_MANAGED) |
			 (managed->flags & MANAGED_INLINED ? TRACEDEC_FRAME_INLINED : 0),
	};

	return intern_cache_frame(intern_cache, frame);
}

static const struct tracedec_frame *frame_of(struct symbolizer *symbolizer,
					     const struct managed_frame *managed)
{
	static const struct function_record not_read = { .name = "", .module = "", .file = "" };
	struct managed_name key = { managed->function, managed->line << 8 | managed->flags, NULL };
	struct managed_name *entry = table_find(&symbolizer->managed_names, &key);
	const struct function_record *function;

	if (likely(entry))
		return entry->frame;
	function = function_names_find(symbolizer->functions, managed->function);
	key.frame = intern_frame(symbolizer->intern_cache, managed, function ?: &not_read);
	/* A name that a live session has lost comes again later. */
	if (key.frame && (function || managed->function == FUNCTION_NOT_READ)) {
		entry = table_add(&symbolizer->managed_names, &key);
		if (!entry)
			return NULL;
		entry->frame = key.frame;
	}
	return key.frame;
}

static void add_gap(struct merge *merge)
{
	symbolizer_add_gap(merge->symbolizer);
	merge->verdict = TRACEDEC_RECOVERED;
}

/* Adds the next managed frame. Returns the flags of what it added. */
static u32 add_next(struct merge *merge)
{
	struct symbolizer *symbolizer = merge->symbolizer;
	const struct managed_frame *managed = merge->next++;
	const struct tracedec_frame *frame;

	if (unlikely(managed->flags & MANAGED_GAP)) {
		add_gap(merge);
		return TRACEDEC_FRAME_GAP;
	}
	if (managed->flags & MANAGED_OPTIONAL && !(symbolizer->flags & TRACEDEC_OPEN_INLINE))
		return 0;
	frame = frame_of(symbolizer, managed);
	if (unlikely(!frame || !array_push(&symbolizer->frames, frame))) {
		symbolizer->intern_cache->failed = true;
		return 0;
	}
	symbolizer->frame_flags |= frame->flags & TRACEDEC_FRAME_MANAGED;
	return frame->flags;
}

/* Adds the native frames before @end. */
static void add_native(struct merge *merge, const struct unwind_frame *end)
{
	if (merge->native < end)
		symbolizer_add_range(merge->symbolizer, merge->walk, merge->input, merge->thread,
				     merge->native, end);
	merge->native = max(merge->native, end);
}

/* Adds the next native frame as one that runs managed frames, for the modes that may show it. */
static void add_interpreter(struct merge *merge)
{
	struct symbolizer *symbolizer = merge->symbolizer;
	const struct tracedec_region *region = symbolizer->region;
	size_t first = symbolizer->frames.count;

	if (symbolizer->frame_mode == TRACEDEC_FRAMES_ALL ||
	    symbolizer->frame_mode == TRACEDEC_FRAMES_LANGUAGE)
		return;
	add_native(merge, merge->native + 1);
	symbolizer->region = region;
	for (size_t i = first; !symbolizer->intern_cache->failed && i < symbolizer->frames.count;
	     i++) {
		struct tracedec_frame frame = *symbolizer->frames.items[i];

		if (frame.flags & TRACEDEC_FRAME_GAP)
			continue;
		frame.flags |= TRACEDEC_FRAME_INTERPRETER;
		symbolizer->frames.items[i] =
			intern_cache_add(symbolizer->intern_cache, &frame, sizeof(frame));
	}
}

static bool is_last(const struct merge *merge, const struct unwind_frame *frame)
{
	return frame + 1 == merge->walk->frames.items + merge->walk->frames.count;
}

/* Where the stack memory of @frame ends, or 0 if that is not known. */
static u64 frame_end(const struct merge *merge, const struct unwind_frame *frame)
{
	if (frame->gap)
		return 0;
	if (!is_last(merge, frame) && frame[1].sp)
		return frame[1].sp;
	/* A rule tells the size of the frame even if the return address is beyond the snapshot. */
	return frame->sp && frame->info->rule && frame->fault == FAULT_NO_BYTES ? frame->step.cfa :
										  0;
}

static bool next_belongs_to(struct merge *merge, const struct unwind_frame *frame)
{
	u64 slot = unwind_pc_slot(merge->walk, frame);

	/* The unwinder did not come to these, so their return addresses were stale. */
	while (frame->sp && merge->next < merge->end && merge->next->flags & MANAGED_BY_STEP &&
	       merge->next->anchor < slot)
		merge->next++;
	if (merge->next == merge->end)
		return false;
	if (merge->next->flags & MANAGED_BY_STEP)
		return merge->next->anchor == slot;
	return merge->next->anchor >= frame->sp && merge->next->anchor < frame_end(merge, frame);
}

/* Puts the managed frames of @frame in its place. A gap alone does not replace it. */
static void replace_frame(struct merge *merge, const struct unwind_frame *frame)
{
	bool named = false;
	u32 flags = 0;

	/* A gap that ends the list stands for callers. */
	add_native(merge,
		   frame + (merge->next + 1 == merge->end && merge->next->flags & MANAGED_GAP));
	do {
		named |= !(merge->next->flags & MANAGED_GAP);
		flags |= add_next(merge);
	} while (next_belongs_to(merge, frame));
	if (!named)
		return;
	if (flags & TRACEDEC_FRAME_MANAGED)
		add_interpreter(merge);
	merge->native = frame + 1;
	if (frame->gap && !is_last(merge, frame))
		add_gap(merge);
}

static bool next_is_below(const struct merge *merge, u64 address)
{
	return merge->next < merge->end && !(merge->next->flags & MANAGED_BY_STEP) &&
	       merge->next->anchor < address;
}

/* The runtime vouches for the frames below @address, but the walk lacks their native frames. */
static void add_unplaced(struct merge *merge, const struct unwind_frame *before, u64 address)
{
	add_native(merge, before);
	add_gap(merge);
	while (next_is_below(merge, address))
		add_next(merge);
}

static enum tracedec_verdict merge_frames(struct symbolizer *symbolizer,
					  const struct unwind_result *walk,
					  const struct unwind_input *input,
					  const struct tracedec_thread *thread,
					  struct managed_segments managed)
{
	const struct unwind_frame *frame = walk->frames.items, *end = frame + walk->frames.count;
	struct merge merge = { symbolizer,     walk,
			       input,	       thread,
			       managed.frames, managed.frames + managed.nr_frames,
			       frame,	       TRACEDEC_COMPLETE };

	for (; frame < end && frame->sp && merge.next < merge.end; frame++) {
		if (unlikely(next_is_below(&merge, frame->sp))) {
			add_unplaced(&merge, frame, frame->sp);
			add_gap(&merge);
		}
		if (next_belongs_to(&merge, frame))
			replace_frame(&merge, frame);
	}
	/*
	 * The walk has ended, or goes on along a chain, which has no stack addresses. Nothing tells
	 * how the remaining frames of the two kinds interleave, so the language's are kept.
	 */
	if (next_is_below(&merge, UINT64_MAX) && symbolizer->frame_mode != TRACEDEC_FRAMES_NATIVE) {
		add_unplaced(&merge, frame, UINT64_MAX);
		return TRACEDEC_TRUNCATED;
	}
	add_native(&merge, end);
	return merge.verdict;
}

enum tracedec_verdict symbolizer_add_managed(struct symbolizer *symbolizer,
					     const struct unwind_result *walk,
					     const struct unwind_input *input,
					     const struct tracedec_thread *thread)
{
	struct managed_segments managed = managed_segments_of(input->stack);
	struct managed_frame *anchored = NULL;
	enum tracedec_verdict verdict;

	if (managed.nr_frames && managed.frames[0].flags & MANAGED_BY_CALL) {
		anchored = evaluator_calls_anchor(walk, managed.frames, managed.nr_frames);
		if (!anchored) {
			symbolizer->intern_cache->failed = true;
			return TRACEDEC_BROKEN;
		}
		managed.frames = anchored;
	}
	verdict = merge_frames(symbolizer, walk, input, thread, managed);
	free(anchored);
	return verdict;
}
