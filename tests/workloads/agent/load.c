// SPDX-License-Identifier: GPL-2.0-only
/*
 * Work for the agent and for long sessions. Usage: load WHAT [MILLISECONDS]
 *
 * "spin" and "branch" use that much CPU time, the second under deep stacks that all differ. "nap"
 * sleeps. "serve" spins until its input ends. "map" maps, runs and unmaps code at new addresses.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FIXED __attribute__((noinline, optimize("no-optimize-sibling-calls", "no-ipa-icf")))
#define DEPTH 1100

static volatile long sum;

static long cpu_ms(void)
{
	return clock() / (CLOCKS_PER_SEC / 1000);
}

FIXED static void spin(long rounds)
{
	for (long i = 0; i < rounds; i++)
		sum += i;
}

FIXED static void nap(long ms)
{
	usleep(ms * 1000);
}

static void right(int depth, unsigned long path);

/* NOLINTBEGIN(misc-no-recursion) */
FIXED static void left(int depth, unsigned long path)
{
	if (depth)
		(path >> depth % 31 & 1 ? left : right)(depth - 1, path);
	else
		spin(30000);
}

FIXED static void right(int depth, unsigned long path)
{
	if (depth)
		(path >> depth % 29 & 1 ? left : right)(depth - 1, path);
	else
		spin(30000);
}
/* NOLINTEND(misc-no-recursion) */

static void map_code(FILE *names, long round)
{
	static char *next;
	size_t page = getpagesize();
	char *code;

	next = next ?: (char *)sbrk(0) + (1UL << 30);
	code = mmap(next += 2 * page, page, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	fprintf(names, "%lx 10 function_%ld\n", (unsigned long)code, round);
	spin(50000);
	munmap(code, page);
}

int main(int argc, char **argv)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	long ms = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	FILE *names = NULL;
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	if (!strcmp(argv[1], "map"))
		names = fopen(path, "w");
	if (!strcmp(argv[1], "nap"))
		nap(ms);
	while (!strcmp(argv[1], "serve") && !poll(&input, 1, 1))
		spin(1000000);
	for (long round = 0; strcmp(argv[1], "nap") != 0 && cpu_ms() < ms; round++) {
		if (names)
			map_code(names, round);
		else if (!strcmp(argv[1], "branch"))
			left(DEPTH, random());
		else
			spin(100000);
	}
	if (names)
		unlink(path);
	return 0;
}
