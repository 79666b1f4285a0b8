/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Frame pointers against unwind rules: the first frame of a stack at which a profiler that follows
 * frame pointers would part from the truth, and whether its function can help that.
 */
#ifndef VALIDATE_FP_DIVERGENCE_H
#define VALIDATE_FP_DIVERGENCE_H

#include "validate/blame.h"

enum parting {
	PARTING_UNKNOWN, /* the stack cannot be followed far enough to tell */
	PARTING_NEVER, /* not before the C library's code that starts the thread */
	PARTING_SKIPS, /* in a function without a frame, whose caller is left out */
	PARTING_ASTRAY, /* in one that keeps something else in the frame pointer */
	PARTING_PROLOGUE, /* in a function that has a frame, but not yet */
	PARTING_EPILOGUE, /* or no longer */
	PARTING_SIGNAL, /* at a signal frame, whose interrupted function is left out */
	NR_PARTINGS
};

/* Sets @index to the frame at which the user half parts. */
enum parting parting_of(const struct walker *walker, const struct walk *walk, u32 *index);

#endif
