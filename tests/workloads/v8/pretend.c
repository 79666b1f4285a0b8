// SPDX-License-Identifier: GPL-2.0-only
/*
 * Exports the version of V8 that it is compiled with, and spins below frames that look like
 * JavaScript's. They point to unmapped memory, and to objects that point to themselves.
 */
#include <stdint.h>
#include <time.h>

#ifndef MAJOR
#define MAJOR 0
#define MINOR 0
#endif

int major __asm__("_ZN2v88internal7Version6major_E") = MAJOR;
int minor __asm__("_ZN2v88internal7Version6minor_E") = MINOR;

static uintptr_t heap[1024];

static __attribute__((noinline)) void spin(void)
{
	volatile uintptr_t frames[2048];

	for (int i = 0; i < 2048; i += 8) {
		frames[i] = (uintptr_t)64 << 32;
		frames[i + 1] = i % 16 ? (uintptr_t)&heap[i / 2] + 1 : 0x7000000001 + i * 4096;
		frames[i + 3] = frames[i + 4] = (uintptr_t)heap + 1;
		frames[i + 5] = (uintptr_t)&frames[(i + 13) % 2048];
		frames[i + 6] = (uintptr_t)i << 24 | 1;
	}
	while (clock() < CLOCKS_PER_SEC / 5) {
		for (volatile int i = 0; i < 100000; i++)
			;
	}
}

int main(void)
{
	for (int i = 0; i < 1024; i++)
		heap[i] = (uintptr_t)&heap[i] + 1;
	spin();
	return 0;
}
