/* SPDX-License-Identifier: GPL-2.0-only */
/* Naming code: a site becomes frames once, and keeps them as its memo. */
#ifndef SYMBOLIZE_SYMBOLIZER_H
#define SYMBOLIZE_SYMBOLIZER_H

#include "base/buffer.h"
#include "base/table.h"
#include "image/kernel/vmlinux.h"
#include "symbolize/intern_cache.h"
#include "unwind/unwind.h"

/* Zero it, then call namer_init(). Failures to allocate are left in the catalog. */
struct namer {
	struct catalog *catalog;
	struct site_cache *sites;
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

void namer_init(struct namer *namer, struct catalog *catalog, struct site_cache *sites, u32 flags);

/* Frees its memory and leaves it usable. Needed whenever the site cache is cleared. */
void namer_clear(struct namer *namer);

/* Starts a new stack. The next three add frames to its outer end. */
void namer_begin(struct namer *namer);
void namer_add_kernel(struct namer *namer, const struct walk *walk);
void namer_add_user(struct namer *namer, const struct walk *walk, const struct walker *walker,
		    const struct tracedec_thread *thread);
void namer_add_named(struct namer *namer, struct named_frame *const *frames, size_t count);

#endif
