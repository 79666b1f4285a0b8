/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Frame pointers against unwind rules: the first frame of a stack at which a profiler that follows
 * frame pointers would go wrong, and the reason.
 */
#ifndef VALIDATE_FP_DIVERGENCE_H
#define VALIDATE_FP_DIVERGENCE_H

#include "validate/blame.h"

enum fp_divergence {
	DIVERGENCE_UNKNOWN, /* the stack cannot be followed far enough to tell */
	DIVERGENCE_NONE, /* they agree up to the C library's thread start code */
	DIVERGENCE_NO_FRAME, /* in a function without a frame, whose caller is left out */
	DIVERGENCE_FP_CLOBBERED, /* in one that keeps something else in the frame pointer */
	DIVERGENCE_PROLOGUE, /* in a function that has a frame, but not yet */
	DIVERGENCE_EPILOGUE, /* or no longer */
	DIVERGENCE_SIGNAL, /* at a signal frame, whose interrupted function is left out */
	NR_DIVERGENCES
};

/* Sets @index to the frame of the user stack at which the two diverge. */
enum fp_divergence fp_divergence_of(const struct unwind_input *input,
				    const struct unwind_result *walk, u32 *index);

#endif
