/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling the caller of slow work, after a second of it and then a few times a second. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include <pthread.h>

#include "base/types.h"

struct progress {
	void (*show)(const char *message, void *arg);
	void *arg;
	pthread_mutex_t lock;
	u64 due;
};

/* @show may be NULL. */
void progress_init(struct progress *progress, void (*show)(const char *message, void *arg),
		   void *arg);

/* For any thread. @progress may be NULL. */
__printf(2, 3) void progress_update(struct progress *progress, const char *format, ...);

/* Shows NULL, and nothing after it. */
void progress_end(struct progress *progress);

#endif
