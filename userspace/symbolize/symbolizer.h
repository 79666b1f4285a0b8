/* SPDX-License-Identifier: GPL-2.0-only */
/* From addresses to frames. The frames of an address are looked up once, and kept in its pc_info. */
#ifndef SYMBOLIZE_SYMBOLIZER_H
#define SYMBOLIZE_SYMBOLIZER_H

#include "base/buffer.h"
#include "base/table.h"
#include "image/kernel/vmlinux.h"
#include "symbolize/intern_cache.h"
#include "unwind/unwind.h"

/* Zero it, then call symbolizer_init(). Failures to allocate are left in the intern cache. */
struct symbolizer {
	struct intern_cache *intern_cache;
	struct pc_cache *pc_cache;
	u32 flags; /* TRACEDEC_OPEN_* */
	const char *kernel_build_id;
	struct vmlinux *vmlinux; /* or NULL */
	struct table modules; /* by image */
	const struct tracedec_module *last_named;
	struct buffer text;

	/* The stack that is being named, leaf first. */
	ARRAY(const struct tracedec_frame *) frames;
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

#endif
