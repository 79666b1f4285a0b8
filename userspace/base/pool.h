/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A pool of workers that start jobs in the order of their submission.
 *
 * The thread that owns the pool is worker 0: it runs jobs while it waits for one. A pool of one
 * worker therefore has no threads at all.
 */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include <pthread.h>

#include "base/types.h"

struct pool;

/* Embed this in the job's state and set @run. @worker is an index for per-worker state. */
struct job {
	void (*run)(struct job *job, unsigned int worker);
	struct job *next;
	bool done;
};

/* Returns the number of CPUs that this thread may run on. */
unsigned int pool_cpus(void);

/* Starts a thread with every signal but SIGBUS blocked. Returns 0 or a negative errno value. */
int pool_spawn(pthread_t *thread, const char *name, void *(*fn)(void *), void *arg);

/* Returns NULL if memory ran out. If threads cannot be created, the pool has fewer workers. */
struct pool *pool_new(unsigned int workers);

/* Waits for the jobs that have started, and drops the others. */
void pool_free(struct pool *pool);

void pool_submit(struct pool *pool, struct job *job);
void pool_wait(struct pool *pool, struct job *job);

#endif
