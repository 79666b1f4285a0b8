// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls leaf() COUNT * 9 times by way of often() with the value 10, and COUNT times by way of
 * seldom() with the value 1000. Each call passes a USDT probe, writes a variable, and asks the
 * kernel for that many bytes from a file that is not open.
 *
 * usage: calls [COUNT [threads | fork | wait | spin]]
 *
 * With "threads" or "fork", four threads or two generations of children do the same too. With "wait"
 * it waits for a line before the calls. With "spin" it burns 0.5 s of CPU time after them.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, noipa))

/* The note that <sys/sdt.h> would write, for a probe with one argument of 8 bytes. */
#define USDT(name, value)                                               \
	__asm__ volatile("1: nop\n"                                     \
			 ".pushsection .note.stapsdt, \"\", \"note\"\n" \
			 ".balign 4\n"                                  \
			 ".4byte 8, 3f - 2f, 3\n"                       \
			 ".asciz \"stapsdt\"\n"                         \
			 "2: .8byte 1b, 0, calls_semaphore\n"           \
			 ".asciz \"calls\", \"" name "\", \"-8@%0\"\n"  \
			 "3: .balign 4\n"                               \
			 ".popsection"                                  \
			 :                                              \
			 : "nor"(value))

volatile unsigned short calls_semaphore __attribute__((section(".probes")));
volatile long watched;
static long count = 1000;

void leaf(long value);

NOINLINE void leaf(long value)
{
	volatile long in_memory = value;

	/* Two sites, with the value in different places. */
	if (calls_semaphore && value == 10)
		USDT("leaf", 10L);
	else if (calls_semaphore)
		USDT("leaf", in_memory);
	watched = value;
	if (pwrite(-1, "", value, 0) >= 0)
		abort();
}

static NOINLINE void often(void)
{
	for (long i = 0; i < 9 * count; i++)
		leaf(10);
	__asm__ volatile("");
}

static NOINLINE void seldom(void)
{
	for (long i = 0; i < count; i++)
		leaf(1000);
	__asm__ volatile("");
}

static NOINLINE void *run(void *arg)
{
	often();
	seldom();
	return arg;
}

static inline __attribute__((always_inline)) long cpu_milliseconds(void)
{
	return clock() / (CLOCKS_PER_SEC / 1000);
}

static NOINLINE void spin(void)
{
	for (long end = cpu_milliseconds() + 500; cpu_milliseconds() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[2] : "";
	int nr_threads = strcmp(mode, "threads") ? 0 : 4;
	pthread_t threads[4];

	count = argc > 1 ? atol(argv[1]) : count;
	if (!strcmp(mode, "wait") && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
		return 1;
	for (int i = 0; i < nr_threads; i++)
		pthread_create(&threads[i], NULL, run, NULL);
	for (int i = 0; i < 2 && !strcmp(mode, "fork") && !fork(); i++)
		;
	wait(NULL);
	run(NULL);
	while (nr_threads)
		pthread_join(threads[--nr_threads], NULL);
	if (!strcmp(mode, "spin"))
		spin();
	return 0;
}
