/* SPDX-License-Identifier: GPL-2.0-only */
/* Slow work that runs on a thread of its own, so that the recorder can go on draining its rings. */
#ifndef BASE_BACKGROUND_JOB_H
#define BASE_BACKGROUND_JOB_H

#include <pthread.h>

#include "base/types.h"

/*
 * Embed this in the state of the work, which the job owns while it is busy. A zeroed job is idle.
 */
struct background_job {
	void (*run)(struct background_job *job);
	pthread_t thread;
	bool threaded;
	bool busy;
};

/* If no thread can be created, the work is done before this function returns. */
void background_job_start(struct background_job *job, const char *name,
			  void (*run)(struct background_job *job));

bool background_job_is_busy(struct background_job *job);
void background_job_wait(struct background_job *job);

#endif
