// SPDX-License-Identifier: GPL-2.0-only
/* Exports the symbol by which HotSpot is recognised. The tables behind it are not HotSpot's. */
#include <time.h>

static const char filler[4096] = { [0 ... 4095] = 'x' };

const void *gHotSpotVMStructs = filler;

static __attribute__((noinline)) void spin(void)
{
	while (clock() < CLOCKS_PER_SEC / 5) {
		for (volatile int i = 0; i < 100000; i++)
			;
	}
}

int main(void)
{
	spin();
	/* The reader waits for two seconds for the tables to be filled in. */
	return nanosleep(&(struct timespec){ .tv_sec = 3 }, NULL);
}
