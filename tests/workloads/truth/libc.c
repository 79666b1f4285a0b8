// SPDX-License-Identifier: GPL-2.0-only
/* Calls into the C library and back, for glibc and for musl. */
#include <stdio.h>
#include <string.h>

#include "common.h"

#define COUNT 1000

static int numbers[COUNT];

FIXED int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

FIXED void sorts(void)
{
	for (int i = 0; i < COUNT; i++)
		numbers[i] = i * 7919 % 1009;
	qsort(numbers, COUNT, sizeof(*numbers), compare);
}

FIXED void formats(void)
{
	char text[64];

	for (int i = 0; i < 200; i++)
		sum += snprintf(text, sizeof(text), "%d %g", i, i / 7.0);
}

FIXED void allocates(void)
{
	for (size_t size = 16; size < 20000; size += 64) {
		char *volatile memory = malloc(size);

		if (memory)
			memset(memory, 1, size);
		free(memory);
	}
}

FIXED void grows(int size)
{
	volatile char *unwritten = __builtin_alloca(size);

	unwritten[0] = 1;
	leaf();
}

int main(int argc, char **argv)
{
	while (has_time_left(argv)) {
		decoy(100);
		sorts();
		decoy(100);
		formats();
		allocates();
		decoy(100);
		grows(256 * argc);
	}
	return 0;
}
