/* SPDX-License-Identifier: GPL-2.0-only */
/* From a copy of a thread's list of frames to managed frames, each with its native frame's anchor. */
#ifndef RUNTIME_PYTHON_FRAMES_H
#define RUNTIME_PYTHON_FRAMES_H

#include "runtime/python/code.h"
#include "runtime/remote_list.h"

/* What is known of a process once its version is. */
struct python_interpreter {
	struct python_layout layout;
	struct tracecap_list_walk walk;
	struct python_code_cache codes;
	u64 evaluator; /* the address of _PyEval_EvalFrameDefault() */
};

/* @list belongs to the event of @stack. Returns 0 or -ENOMEM. */
int python_add_frames(struct python_interpreter *python, struct runtime_process *process,
		      const struct list_copy *list, struct managed_stack *stack);

#endif
