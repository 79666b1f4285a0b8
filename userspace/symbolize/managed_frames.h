/* SPDX-License-Identifier: GPL-2.0-only */
/* Merging the frames of a managed language (trace/managed.h) into a native stack, by address. */
#ifndef SYMBOLIZE_MANAGED_FRAMES_H
#define SYMBOLIZE_MANAGED_FRAMES_H

#include "symbolize/symbolizer.h"

/*
 * Takes the place of symbolizer_add_user() for a stack that has managed frames. Returns the best
 * verdict that the stack can still have.
 */
enum tracedec_verdict symbolizer_add_managed(struct symbolizer *symbolizer,
					     const struct unwind_result *walk,
					     const struct unwind_input *input,
					     const struct tracedec_thread *thread);

#endif
