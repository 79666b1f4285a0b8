// SPDX-License-Identifier: GPL-2.0-only
/*
 * Contention on the stripes of the intern table: threads that do nothing but intern, without their
 * private caches. It is the worst case, since a decoder spends most of its time elsewhere.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/pool.h"
#include "symbolize/intern.h"

#define MAX_THREADS 64
#define DISTINCT 200000

struct runner {
	pthread_t thread;
	struct intern *table;
	u64 seed;
	u64 lookups;
};

static void *run(void *arg)
{
	const struct runner *runner = arg;

	for (u64 i = 0; i < runner->lookups; i++) {
		const u64 key[2] = { hash_pair(runner->seed, i) % DISTINCT, 1 };

		if (!intern(runner->table, NULL, key, sizeof(key)))
			abort();
	}
	return NULL;
}

static void measure(unsigned int threads, u64 lookups)
{
	struct runner runners[MAX_THREADS];
	struct intern *table = intern_new();
	struct intern_stats stats;
	u64 start = clock_now();

	for (unsigned int i = 0; i < threads; i++) {
		runners[i] =
			(struct runner){ .table = table, .seed = i, .lookups = lookups / threads };
		if (!table || pool_spawn(&runners[i].thread, "intern", run, &runners[i]))
			abort();
	}
	for (unsigned int i = 0; i < threads; i++)
		pthread_join(runners[i].thread, NULL);
	intern_stats(table, &stats);
	printf("| %u | %.1f million | %.3f%% |\n", threads,
	       1e3 * (double)stats.lookups / (double)(clock_now() - start),
	       100.0 * (double)stats.contended / (double)stats.lookups);
	intern_free(table);
}

int main(int argc, char **argv)
{
	static const unsigned int counts[] = { 1, 2, 16, MAX_THREADS };
	bool quick = argc > 1 && !strcmp(argv[1], "--quick");

	printf("| threads on %u CPUs | look-ups a second | found their stripe locked |\n",
	       pool_cpus());
	printf("|---|---|---|\n");
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		measure(counts[i], quick ? 2000000 : 20000000);
	return 0;
}
