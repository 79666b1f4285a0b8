/* SPDX-License-Identifier: GPL-2.0-only */
/* Slow work that a thread of its own does once, so that the recorder can go on draining rings. */
#ifndef BASE_BACKGROUND_JOB_H
#define BASE_BACKGROUND_JOB_H

#include <pthread.h>

#include "base/types.h"

/* Embed one in the state of the work, which is the errand's while it is busy. A zeroed one is idle. */
struct errand {
	void (*run)(struct errand *errand);
	pthread_t thread;
	bool threaded;
	bool busy;
};

/* If there is no thread to be had, the work is done before this returns. */
void errand_start(struct errand *errand, const char *name, void (*run)(struct errand *errand));

bool errand_is_busy(struct errand *errand);
void errand_wait(struct errand *errand);

#endif
