/* SPDX-License-Identifier: GPL-2.0-only */
/* The thread states of a CPython process, and how the kernel side gets to the running thread's. */
#ifndef RUNTIME_PYTHON_THREADS_H
#define RUNTIME_PYTHON_THREADS_H

#include "runtime/python/layout.h"

struct python_thread {
	u64 state;
	u64 pthread;
};

/* The main thread comes last. */
struct python_threads {
	ARRAY(struct python_thread) list;
};

/* Replaces @threads with those of all interpreters. Returns false if memory ran out. */
bool python_threads_read(struct python_threads *threads, struct runtime_process *process,
			 const struct python_layout *layout);

/*
 * Sets the heads of @walk, if some thread shows the way to its state. @thread_pointer is that of any
 * thread, or 0.
 */
bool python_threads_find_heads(const struct python_threads *threads,
			       struct runtime_process *process, const struct python_layout *layout,
			       u64 thread_pointer, struct tracecap_list_walk *walk);

#endif
