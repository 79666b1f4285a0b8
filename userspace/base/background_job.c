// SPDX-License-Identifier: GPL-2.0-only
#include "base/pool.h"
#include "base/background_job.h"

static void *run_errand(void *arg)
{
	struct errand *errand = arg;

	errand->run(errand);
	__atomic_store_n(&errand->busy, false, __ATOMIC_RELAXED);
	return NULL;
}

void errand_start(struct errand *errand, const char *name, void (*run)(struct errand *errand))
{
	errand->run = run;
	errand->busy = true;
	errand->threaded = !pool_spawn(&errand->thread, name, run_errand, errand);
	if (!errand->threaded)
		run_errand(errand);
}

bool errand_is_busy(struct errand *errand)
{
	if (__atomic_load_n(&errand->busy, __ATOMIC_RELAXED))
		return true;
	/* The join is what makes its results visible. */
	errand_wait(errand);
	return false;
}

void errand_wait(struct errand *errand)
{
	if (errand->threaded)
		pthread_join(errand->thread, NULL);
	errand->threaded = false;
}
