/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lazy initialisation: the first thread that needs the result does the work, and the others wait.
 * Unlike with pthread_once(), the work may fail, and the next caller then tries again.
 */
#ifndef BASE_ONCE_H
#define BASE_ONCE_H

#include <pthread.h>

#include "base/types.h"

struct once {
	pthread_mutex_t lock;
	bool done;
};

#define ONCE_INIT ((struct once){ .lock = PTHREAD_MUTEX_INITIALIZER })

/* Pairs with the release in once_end(): after true, all that the work wrote can be read. */
static inline bool once_is_done(struct once *once)
{
	return __atomic_load_n(&once->done, __ATOMIC_ACQUIRE);
}

static inline bool once_begin(struct once *once)
{
	if (likely(once_is_done(once)))
		return false;
	pthread_mutex_lock(&once->lock);
	if (!once_is_done(once))
		return true;
	pthread_mutex_unlock(&once->lock);
	return false;
}

static inline int once_end(struct once *once, int result)
{
	__atomic_store_n(&once->done, result >= 0, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&once->lock);
	return result < 0 ? result : 0;
}

/* Evaluates @work unless it has succeeded before. Yields 0, or its negative errno value. */
#define run_once(once, work) (once_begin(once) ? once_end(once, work) : 0)

#endif
