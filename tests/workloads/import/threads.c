// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads with awkward names, each in a known call path: "worker 1" and "a [2] b:" spin under
 * outer(), "deep" spins under 300 frames, and "napper" sleeps ten times for 20 ms.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <time.h>

#define KEEP __attribute__((noipa))

static volatile int sink;

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A variable on the stack makes the compiler give it a frame, although it is a leaf. */
KEEP static void spin(void)
{
	for (volatile int i = 0; i < 500000; i++)
		;
}

KEEP static void inner(void)
{
	while (cpu_ms() < 80)
		spin();
	sink++;
}

KEEP static void outer(void)
{
	inner();
	sink++;
}

KEEP static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		inner();
	sink++;
}

KEEP static void nap(void)
{
	for (int i = 0; i < 10; i++)
		nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL);
}

static void *run(void *arg)
{
	const char *name = arg;

	pthread_setname_np(pthread_self(), name);
	if (name[0] == 'd')
		descend(300);
	else if (name[0] == 'n')
		nap();
	else
		outer();
	return NULL;
}

int main(void)
{
	static char *const names[] = { "worker 1", "a [2] b:", "deep", "napper" };
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		if (pthread_create(&threads[i], NULL, run, names[i]))
			return 1;
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
