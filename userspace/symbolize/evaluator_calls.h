/* SPDX-License-Identifier: GPL-2.0-only */
/* Anchors for managed frames that leave no record on the native stack: see MANAGED_BY_CALL. */
#ifndef SYMBOLIZE_EVALUATOR_CALLS_H
#define SYMBOLIZE_EVALUATOR_CALLS_H

#include "trace/managed.h"
#include "unwind/unwind.h"

/* Returns a copy of @frames whose anchors are stack addresses, or NULL if memory ran out. */
struct managed_frame *evaluator_calls_anchor(const struct unwind_result *walk,
					     const struct managed_frame *frames, size_t count);

#endif
