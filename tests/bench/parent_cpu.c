// SPDX-License-Identifier: GPL-2.0-only
/*
 * Measures the recorder that has started this program, without its start-up and its exit.
 *
 * Usage: parent_cpu COMMAND... Prints the CPU seconds that the parent used while the command ran.
 */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define SETTLE_US 200000
/* tracedec compresses and writes a batch at least this often. */
#define FLUSH_US 900000

int main(int argc, char **argv)
{
	clockid_t parent;
	int status;
	pid_t child;
	u64 start;

	if (argc < 2 || clock_getcpuclockid(getppid(), &parent)) {
		fputs("usage: parent_cpu COMMAND...\n", stderr);
		return 2;
	}
	usleep(SETTLE_US);
	start = clock_read(parent);
	if (posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ) ||
	    waitpid(child, &status, 0) < 0 || status) {
		fprintf(stderr, "parent_cpu: %s failed\n", argv[1]);
		return 1;
	}
	usleep(FLUSH_US);
	printf("\n%f\n", (double)(clock_read(parent) - start) / NSEC_PER_SEC);
	return 0;
}
