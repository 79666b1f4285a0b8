/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the programs of the recording suite are made of. Each spends its time in burn(), under a
 * call path that the source fixes at any level of optimisation, in a thread named after the case.
 */
#ifndef BURN_H
#define BURN_H

#include <err.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

/* A function that keeps its name and its own frame: never inlined, cloned or merged. */
#ifdef __clang__
#define FRAME __attribute__((noinline, unused))
#else
#define FRAME __attribute__((noipa, unused))
#endif

/* Follows a last call, which would otherwise become a jump. */
#define keep_frame() __asm__ volatile("")

#ifndef CASE_US
#define CASE_US 150000
#endif
#define BATCH 20000

static inline long long clock_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static inline long long cpu_us(void)
{
	return clock_us(CLOCK_THREAD_CPUTIME_ID);
}

static inline void name_thread(const char *name)
{
	prctl(PR_SET_NAME, name);
}

FRAME static void burn(long steps)
{
	unsigned long state = 1;

	while (steps--) {
		state = state * 6364136223846793005UL + 1;
		__asm__ volatile("" : "+r"(state));
	}
}

/*
 * Work goes by CPU time, so that a loaded machine gives as many samples as an idle one. A guest's
 * CPU time includes the pauses of its emulator, which give one sample however long they are, so a
 * step counts for no more than a sampling period.
 */
struct budget {
	long long left_us, last_us;
};

#define LONGEST_STEP_US 1000
#define budget_of(us) ((struct budget){ (us), cpu_us() })

static inline int time_is_left(struct budget *budget)
{
	long long step = cpu_us() - budget->last_us;

	budget->last_us += step;
	budget->left_us -= step < LONGEST_STEP_US ? step : LONGEST_STEP_US;
	return budget->left_us > 0;
}

static inline __attribute__((always_inline)) void burn_us(long long us)
{
	struct budget budget = budget_of(us);

	do
		burn(BATCH);
	while (time_is_left(&budget));
}

struct scenario {
	const char *name;
	void (*run)(void);
};

/* Runs the scenario that the first argument names, from a list that ends with a NULL name. */
static inline __attribute__((always_inline)) int run_scenario(const struct scenario *list,
							      char **argv)
{
	for (; argv[1] && list->name; list++) {
		if (!strcmp(list->name, argv[1])) {
			name_thread(list->name);
			list->run();
			return 0;
		}
	}
	errx(2, "name a scenario");
}

#endif
