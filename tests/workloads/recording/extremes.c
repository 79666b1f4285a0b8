// SPDX-License-Identifier: GPL-2.0-only
/* Programs that make a recorder pay as much as it ever can. */
#include "burn.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define STACK_SIZE (8 << 20)
#define NR_THREADS 300

FRAME static void work(void)
{
	burn_us(CASE_US);
}

/* SP is near the bottom of a signal stack that holds no signal frame, and no page above it. */
static void on_empty_signal_stack(void)
{
	static ucontext_t fiber, caller;
	char *memory =
		mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED || sigaltstack(&(stack_t){ memory, 0, 256 << 10 }, NULL))
		err(1, "a signal stack");
	madvise(memory, STACK_SIZE, MADV_NOHUGEPAGE);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ memory, 0, 16 << 10 };
	fiber.uc_link = &caller;
	makecontext(&fiber, work, 0);
	swapcontext(&caller, &fiber);
}

static void *wait_for_ever(void *unused)
{
	pause();
	return NULL;
}

/* Says when its threads are there, and works once it has read a line. */
static void with_many_threads(void)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	for (int i = 0; i < NR_THREADS; i++) {
		if (pthread_create(&thread, &small, wait_for_ever, NULL))
			errx(1, "pthread_create");
	}
	puts("running");
	fflush(stdout);
	getchar();
	if (!fork())
		execl("./extremes", "extremes", "child", NULL);
	wait(NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "holes", on_empty_signal_stack },
		{ "threads", with_many_threads },
		{ "child", work },
		{ NULL, NULL },
	};

	return run_scenario(scenarios, argv);
}
