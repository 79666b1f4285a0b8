// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: hits COUNT RATE
 *
 * Calls probed(), which makes a system call, COUNT times at RATE calls a second, in a burst each
 * millisecond. Prints the nanoseconds of CPU time that a call took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

int probed(void);

__attribute__((noinline)) int probed(void)
{
	return getppid() + 1;
}

int main(int argc, char **argv)
{
	u64 count = argc == 3 ? strtoull(argv[1], NULL, 10) : 0, spent = 0, next = clock_now();
	u64 burst = argc == 3 ? strtoull(argv[2], NULL, 10) / 1000 : 0;

	if (!count || !burst)
		return 2;
	for (u64 done = 0; done < count;) {
		u64 start = clock_read(CLOCK_THREAD_CPUTIME_ID);

		for (u64 end = min(done + burst, count); done < end; done++)
			probed();
		spent += clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
		next += NSEC_PER_MSEC;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ next / NSEC_PER_SEC, next % NSEC_PER_SEC },
				NULL);
	}
	printf("%.1f\n", (double)spent / count);
	return 0;
}
