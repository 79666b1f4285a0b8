// SPDX-License-Identifier: GPL-2.0-only
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/pool.h"

struct pool {
	pthread_mutex_t lock;
	pthread_cond_t submitted;
	pthread_cond_t finished;
	struct job *first;
	struct job **last;
	bool closing;
	unsigned int nr_started; /* threads that have taken a worker number */
	unsigned int nr_threads;
	pthread_t threads[];
};

unsigned int pool_cpus(void)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		return max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
	return CPU_COUNT(&set);
}

int pool_spawn(pthread_t *thread, const char *name, void *(*fn)(void *), void *arg)
{
	sigset_t all, old;
	int ret;

	sigfillset(&all);
	sigdelset(&all, SIGBUS); /* a blocked SIGBUS kills the process and skips its handler */
	pthread_sigmask(SIG_SETMASK, &all, &old);
	ret = pthread_create(thread, NULL, fn, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (!ret)
		pthread_setname_np(*thread, name);
	return -ret;
}

/* Called with the lock held, which it drops while the job runs. */
static void run_first(struct pool *pool, unsigned int worker)
{
	struct job *job = pool->first;

	pool->first = job->next;
	if (!pool->first)
		pool->last = &pool->first;
	pthread_mutex_unlock(&pool->lock);
	job->run(job, worker);
	pthread_mutex_lock(&pool->lock);
	job->done = true;
	pthread_cond_signal(&pool->finished);
}

static void *worker_thread(void *arg)
{
	struct pool *pool = arg;
	unsigned int worker;

	pthread_mutex_lock(&pool->lock);
	worker = ++pool->nr_started;
	while (!pool->closing) {
		if (pool->first)
			run_first(pool, worker);
		else
			pthread_cond_wait(&pool->submitted, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

struct pool *pool_new(unsigned int workers)
{
	struct pool *pool = calloc(1, sizeof(*pool) + workers * sizeof(pool->threads[0]));

	if (!pool)
		return NULL;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->submitted, NULL);
	pthread_cond_init(&pool->finished, NULL);
	pool->last = &pool->first;
	while (pool->nr_threads + 1 < workers &&
	       !pool_spawn(&pool->threads[pool->nr_threads], "tracedec-work", worker_thread, pool))
		pool->nr_threads++;
	return pool;
}

void pool_free(struct pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->submitted);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned int i = 0; i < pool->nr_threads; i++)
		pthread_join(pool->threads[i], NULL);
	pthread_cond_destroy(&pool->finished);
	pthread_cond_destroy(&pool->submitted);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

void pool_submit(struct pool *pool, struct job *job)
{
	job->next = NULL;
	job->done = false;
	pthread_mutex_lock(&pool->lock);
	*pool->last = job;
	pool->last = &job->next;
	pthread_cond_signal(&pool->submitted);
	pthread_mutex_unlock(&pool->lock);
}

void pool_wait(struct pool *pool, struct job *job)
{
	pthread_mutex_lock(&pool->lock);
	while (!job->done) {
		if (pool->first)
			run_first(pool, 0);
		else
			pthread_cond_wait(&pool->finished, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
}
