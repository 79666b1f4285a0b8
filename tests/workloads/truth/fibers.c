// SPDX-License-Identifier: GPL-2.0-only
/* Two fibers of makecontext(), whose stacks lie side by side in the heap. */
#include <ucontext.h>

#include "common.h"

#define STACK_SIZE 16384

static ucontext_t scheduler, fibers[2];

FIXED void first_fiber(void)
{
	for (;;) {
		decoy(100);
		leaf();
		swapcontext(&fibers[0], &scheduler);
	}
}

FIXED void middle(void)
{
	leaf();
}

FIXED void second_fiber(void)
{
	for (;;) {
		decoy(100);
		middle();
		swapcontext(&fibers[1], &scheduler);
	}
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack =
			(stack_t){ .ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE };
		makecontext(&fibers[i], i ? second_fiber : first_fiber, 0);
	}
	for (int i = 0; has_time_left(argv); i++) {
		swapcontext(&scheduler, &fibers[i % 2]);
		leaf();
	}
	return 0;
}
