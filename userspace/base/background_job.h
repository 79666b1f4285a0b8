/* SPDX-License-Identifier: GPL-2.0-only */
/* Slow work that a thread of its own does once, so that the recorder can go on draining rings. */
#ifndef BASE_BACKGROUND_JOB_H
#define BASE_BACKGROUND_JOB_H

#include <pthread.h>

#include "base/types.h"

/* Embed one in the state of the work, which is the background job's while it is busy. A zeroed one is idle. */
struct background_job {
	void (*run)(struct background_job *job);
	pthread_t thread;
	bool threaded;
	bool busy;
};

/* If there is no thread to be had, the work is done before this returns. */
void background_job_start(struct background_job *job, const char *name,
			  void (*run)(struct background_job *job));

bool background_job_is_busy(struct background_job *job);
void background_job_wait(struct background_job *job);

#endif
