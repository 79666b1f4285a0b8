/* SPDX-License-Identifier: GPL-2.0-only */
/* One worker's cache of the process table: who a tid is, whether it is wanted, and what it has mapped. */
#ifndef SYMBOLIZE_THREAD_CACHE_H
#define SYMBOLIZE_THREAD_CACHE_H

#include <tracedec/session.h>

#include "base/table.h"
#include "process/process_table.h"
#include "symbolize/intern_cache.h"

struct thread_cache {
	struct process_table *process_table;
	struct intern_cache *intern_cache;
	const struct tracedec_open_opts *filters;
	struct table threads;
	struct table layouts;
	struct cached_thread *last;
	u64 generation;
};

struct cached_thread {
	u32 pid;
	u32 tid;
	u64 from;
	u64 until;
	const struct tracedec_thread *thread;
	const struct address_space *space; /* or NULL */
};

static inline bool opts_select_threads(const struct tracedec_open_opts *opts)
{
	return opts->nr_pids || opts->nr_tids || opts->comm || opts->comms || opts->cgroup;
}

void thread_cache_init(struct thread_cache *thread_cache, struct process_table *process_table,
		       struct intern_cache *intern_cache, const struct tracedec_open_opts *filters);

/* Frees its memory and leaves it usable. Needed before the process table expires anything. */
void thread_cache_clear(struct thread_cache *thread_cache);

/* The process table may have moved on: call this before each block. */
void thread_cache_refresh(struct thread_cache *thread_cache);

/* One block of a forking server may hold thousands of processes: call this before each event. */
void thread_cache_trim(struct thread_cache *thread_cache);

/* @comm, if not NULL, overrides the process table. Valid until the next call; NULL if memory ran out. */
const struct cached_thread *thread_cache_find(struct thread_cache *thread_cache, u32 pid, u32 tid,
					      const char *comm, u64 time);

/* @space may be NULL. Valid until the thread cache is refreshed or trimmed; NULL if memory ran out. */
struct layout *thread_cache_layout(struct thread_cache *thread_cache,
				   const struct address_space *space, u64 time);

#endif
