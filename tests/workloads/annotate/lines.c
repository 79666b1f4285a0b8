// SPDX-License-Identifier: GPL-2.0-only
/* A function whose time is in a loop of its own, in inlined code, and in a callee. */
#include <stdio.h>
#include <stdlib.h>

#include "mix.h"

__attribute__((noinline)) unsigned long callee(unsigned long value)
{
	for (int i = 0; i < 40; i++)
		value = value * 31 + (value >> 7);
	return value;
}

__attribute__((noinline)) unsigned long hot(unsigned long rounds)
{
	unsigned long value = 1;

	for (unsigned long i = 0; i < rounds; i++) {
		for (int j = 0; j < 40; j++)
			value = value * 33 + (value >> 9); /* OWN */
		value = mix(value); /* INLINED */
		value = callee(value); /* CALL */
	}
	printf("%lu\n", value); /* <b>\033 COLD */
	return value;
}

int main(int argc, char **argv)
{
	return !hot(strtoul(argv[1], NULL, 0));
}
