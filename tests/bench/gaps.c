// SPDX-License-Identifier: GPL-2.0-only
/*
 * A target that measures the time taken from it. It reads the clock in a loop, where a long step
 * means that something else had the CPU. That resolves a tenth of a percent in a second, which
 * timing a fixed job does not. It does not see what an interruption does to the caches.
 *
 * Other tasks and the hypervisor disturb it in bursts, while a sampler's interrupts are steady. So it
 * takes the median over short windows.
 *
 * Usage: gaps MILLISECONDS. Prints the percent taken by gaps of the length of an interrupt.
 */
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

#define SHORTEST_GAP_NS 500
#define LONGEST_INTERRUPT_NS 100000
#define WINDOW_NS (10 * NSEC_PER_MSEC)
#define MAX_WINDOWS 1000
/* With the start-up frames, about the mean depth of the benchmark workloads' stacks. */
#define STACK_BYTES (7 << 10)

static double percent_in_window(void)
{
	u64 start = clock_now(), last = start, away = 0, interrupts = 0;
	volatile u64 stack[STACK_BYTES / sizeof(u64)];

	/* No interrupt is seen while another task has the CPU. */
	for (size_t step = 0; last - start - away < WINDOW_NS; step++) {
		u64 now = clock_now(), gap = now - last;

		stack[step % ARRAY_SIZE(stack)] = now;
		if (gap > LONGEST_INTERRUPT_NS)
			away += gap;
		else if (gap >= SHORTEST_GAP_NS)
			interrupts += gap;
		last = now;
	}
	return 100.0 * interrupts / (last - start - away);
}

static int by_value(const void *left, const void *right)
{
	return compare(*(const double *)left, *(const double *)right);
}

int main(int argc, char **argv)
{
	u64 count = (argc == 2 ? strtoull(argv[1], NULL, 10) : 0) * NSEC_PER_MSEC / WINDOW_NS;
	double windows[MAX_WINDOWS];

	if (!count || count > MAX_WINDOWS) {
		fprintf(stderr, "usage: gaps MILLISECONDS, from 10 to 10000\n");
		return 2;
	}
	for (u64 i = 0; i < count; i++)
		windows[i] = percent_in_window();
	qsort(windows, count, sizeof(*windows), by_value);
	printf("interrupts %f\n", windows[count / 2]);
	return 0;
}
