// SPDX-License-Identifier: GPL-2.0-only
/* Spends its time in many parts of the C library, each below a function of its own. */
#include "burn.h"

#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT 200

static volatile double sink;

FRAME static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

FRAME static void sorts(void)
{
	int numbers[COUNT];

	for (int i = 0; i < COUNT; i++)
		numbers[i] = i * 7919 % 1009;
	qsort(numbers, COUNT, sizeof(*numbers), compare);
	sink = numbers[0];
}

FRAME static void formats(void)
{
	char text[100];

	for (int i = 0; i < COUNT / 10; i++) {
		snprintf(text, sizeof(text), "%g %d %s", i * 1.37, i, "words");
		sink = strtod(text, NULL);
	}
}

FRAME static void allocates(void)
{
	void *blocks[COUNT];

	for (int i = 0; i < COUNT; i++)
		blocks[i] = calloc(1, 16 + i * 5);
	for (int i = 0; i < COUNT; i++)
		free(blocks[i]);
}

FRAME static void computes(void)
{
	for (int i = 1; i < COUNT; i++)
		sink = sin(i) + pow(i, 1.3) + log(i);
}

FRAME static void matches(void)
{
	regex_t pattern;

	if (regcomp(&pattern, "(a|b)+c[0-9]*", REG_EXTENDED))
		errx(1, "regcomp");
	sink = regexec(&pattern, "xxababc123", 0, NULL, 0);
	regfree(&pattern);
}

FRAME static void calls_kernel(void)
{
	for (int i = 0; i < COUNT / 2; i++)
		sink = access("/", F_OK);
}

/* perf's copy of a stack ends at a page that was never touched, and regexec() has large frames. */
FRAME static void touch_stack(void)
{
	volatile char bytes[64 << 10];

	for (size_t i = 0; i < sizeof(bytes); i += 1024)
		bytes[i] = 0;
}

int main(void)
{
	touch_stack();
	for (struct budget budget = budget_of(5LL * CASE_US); time_is_left(&budget);) {
		sorts();
		formats();
		allocates();
		computes();
		matches();
		calls_kernel();
	}
	return 0;
}
