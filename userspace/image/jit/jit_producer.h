/* SPDX-License-Identifier: GPL-2.0-only */
/* What a runtime knows about its own JIT code beyond the names in a perf map or a jitdump. */
#ifndef IMAGE_JIT_JIT_PRODUCER_H
#define IMAGE_JIT_JIT_PRODUCER_H

#include "image/jit/jit_names.h"
#include "image/rules/rule_builder.h"

struct jit_producer {
	enum jit_claim (*claim)(const char *name);

	/* The unwind rule that follows from the runtime's conventions. False if there is none. */
	bool (*rule)(const struct jit_code *code, const struct arch *arch, u64 address,
		     struct rule_builder *builder);

	/* Does this function run on top of the frame of its older version: on-stack replacement? */
	bool (*replaces_frame)(const char *name);

	/* Each function sets the frame pointer before it makes a call. */
	bool keeps_frame_pointer;

	/* A function may call before it has a frame, but not between saving and setting the pointer. */
	bool links_frame_records;
};

#endif
