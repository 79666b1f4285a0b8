/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A frame translation tells the deoptimiser how to rebuild the interpreter's frames at one point of
 * optimised code. We take only the frames from it. The encoding is that of V8 13.6 and 14.6.
 */
#ifndef RUNTIME_V8_TRANSLATION_H
#define RUNTIME_V8_TRANSLATION_H

#include "base/cursor.h"

#define MAX_TRANSLATED_FRAMES 32

struct v8_translated_frame {
	s32 bytecode_offset; /* -1 at the entry of the function */
	u32 shared; /* an index among the literals */
	u32 bytecode; /* an index among the protected literals */
};

/*
 * Reads the translation at @index of @translations into @frames, outermost first. Returns their number,
 * or 0 if it is malformed. Each operation takes one from *@budget.
 */
size_t v8_read_translation(struct cursor translations, u32 index, u32 *budget,
			   struct v8_translated_frame frames[MAX_TRANSLATED_FRAMES]);

#endif
