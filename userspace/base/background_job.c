// SPDX-License-Identifier: GPL-2.0-only
#include "base/background_job.h"
#include "base/pool.h"

static void *run_job(void *arg)
{
	struct background_job *job = arg;

	job->run(job);
	__atomic_store_n(&job->busy, false, __ATOMIC_RELAXED);
	return NULL;
}

void background_job_start(struct background_job *job, const char *name,
			  void (*run)(struct background_job *job))
{
	job->run = run;
	job->busy = true;
	job->threaded = !pool_spawn(&job->thread, name, run_job, job);
	if (!job->threaded)
		run_job(job);
}

bool background_job_is_busy(struct background_job *job)
{
	if (__atomic_load_n(&job->busy, __ATOMIC_RELAXED))
		return true;
	/* Joining the thread makes its results visible to this one. */
	background_job_wait(job);
	return false;
}

void background_job_wait(struct background_job *job)
{
	if (job->threaded)
		pthread_join(job->thread, NULL);
	job->threaded = false;
}
