/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The way from a thread pointer to a thread-local value. It is the same in all threads of a
 * process, so it is found by looking where one thread keeps a known value. That needs no symbol and
 * no disassembly, and only places that are private to a thread are searched.
 */
#ifndef RUNTIME_THREAD_LOCAL_H
#define RUNTIME_THREAD_LOCAL_H

#include "runtime/reader.h"

/* A thread, and the pointer that it is known to keep. */
struct thread_local_value {
	u64 thread_pointer;
	u64 pthread;
	u64 value;
};

/* Finds the value among those of pthread_setspecific(), in glibc or in musl. */
bool thread_local_find_key(struct runtime_process *process, const struct thread_local_value *known,
			   struct tracecap_list_head *path);

/* Finds up to @most _Thread_local variables of one module that hold it. Returns their number. */
size_t thread_local_find_variables(struct runtime_process *process,
				   const struct thread_local_value *known,
				   struct tracecap_list_head *paths, size_t most);

#endif
