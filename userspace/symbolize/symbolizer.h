/* SPDX-License-Identifier: GPL-2.0-only */
/* From addresses to frames. The frames of an address are looked up once, and kept in its pc_info. */
#ifndef SYMBOLIZE_SYMBOLIZER_H
#define SYMBOLIZE_SYMBOLIZER_H

#include "base/buffer.h"
#include "base/table.h"
#include "image/kernel/module_files.h"
#include "image/kernel/vmlinux.h"
#include "process/function_names.h"
#include "symbolize/intern_cache.h"
#include "unwind/unwind.h"

/* A pack keeps the frames of both a language and its interpreter, so that its reader can choose. */
#define FRAMES_UNFILTERED UINT32_MAX

/* The interned frame of a struct managed_frame. */
struct managed_name {
	u32 function;
	u32 line_and_flags;
	const struct tracedec_frame *frame;
};

/* Zero it, then call symbolizer_init(). Failures to allocate are left in the intern cache. */
struct symbolizer {
	struct intern_cache *intern_cache;
	struct pc_cache *pc_cache;
	u32 flags; /* TRACEDEC_OPEN_* */
	const char *kernel_build_id;
	struct vmlinux *vmlinux; /* or NULL */
	struct module_files *module_files;
	const struct function_names *functions;
	u32 frame_mode; /* enum tracedec_frames, or FRAMES_UNFILTERED */
	struct table modules; /* by image */
	struct table managed_names;
	const struct tracedec_frame *gap; /* NULL until it is needed */
	const struct tracedec_module *last_named;
	struct buffer text;

	/* The stack that is being named, leaf first. */
	ARRAY(const struct tracedec_frame *) frames;
	u32 frame_flags; /* TRACEDEC_FRAME_GAP and _MANAGED, if any of @frames has them */
	const struct tracedec_region *region; /* of its innermost JIT frame */
	const struct tracedec_module *missing; /* the innermost whose file is not at hand */
};

void symbolizer_init(struct symbolizer *symbolizer, struct intern_cache *intern_cache,
		     struct pc_cache *pc_cache, u32 flags);

/* Frees its memory and leaves it usable. Needed whenever the pc_info cache is cleared. */
void symbolizer_clear(struct symbolizer *symbolizer);

/* Starts a new stack. The next three add frames to its outer end. */
void symbolizer_begin(struct symbolizer *symbolizer);
void symbolizer_add_kernel(struct symbolizer *symbolizer, const struct unwind_result *walk);
void symbolizer_add_user(struct symbolizer *symbolizer, const struct unwind_result *walk,
			 const struct unwind_input *input, const struct tracedec_thread *thread);
void symbolizer_add_named(struct symbolizer *symbolizer, struct named_frame *const *frames,
			  size_t count);

/* As symbolizer_add_user(), for the frames of @walk from @first to before @end. */
void symbolizer_add_range(struct symbolizer *symbolizer, const struct unwind_result *walk,
			  const struct unwind_input *input, const struct tracedec_thread *thread,
			  const struct unwind_frame *first, const struct unwind_frame *end);

/* Adds the "[gap]" frame at the outer end, unless the stack is empty or already ends in one. */
void symbolizer_add_gap(struct symbolizer *symbolizer);

/*
 * Filters the frames by @symbolizer->frame_mode and interns them. Adds TRACEDEC_STACK_GAP to
 * @stack_flags if a gap remains. @tid is as for intern_cache_stack().
 */
const struct tracedec_stack *symbolizer_finish(struct symbolizer *symbolizer, u32 tid,
					       u8 *stack_flags);

#endif
