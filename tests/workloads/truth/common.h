/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the C programs of the truth measure share. Their calls are fixed, and they leave stale return
 * addresses in the unwritten parts of their frames, where an unwinder that guesses will find them.
 */
#ifndef TRUTH_COMMON_H
#define TRUTH_COMMON_H

#include <stdlib.h>
#include <time.h>

#define FIXED static __attribute__((noinline, used))

static volatile long sum;

FIXED void decoy_inner(void)
{
	sum++;
}

FIXED void decoy(int depth)
{
	if (depth)
		decoy(depth - 1);
	decoy_inner();
	sum++;
}

FIXED void leaf(void)
{
	volatile char unwritten[512];

	unwritten[0] = 1;
	for (int i = 0; i < 100000; i++)
		sum += unwritten[0];
}

/* The program's argument is the CPU time to run for, in milliseconds. */
static inline int has_time_left(char **argv)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return used.tv_sec * 1000 + used.tv_nsec / 1000000 < strtol(argv[1], NULL, 10);
}

#endif
