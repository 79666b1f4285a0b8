// SPDX-License-Identifier: GPL-2.0-only
/* Frames that are hard to step through, or to name. */
#include "burn.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#define ALTERNATE_STACK_BYTES (256 << 10)

static volatile sig_atomic_t waiting, handled;

FRAME static void handler(int number)
{
	if (!waiting || handled)
		return;
	burn_us(CASE_US);
	handled = 1;
}

/* A leaf, so that the signal arrives where there may be no frame and no saved return address. */
FRAME static void interrupted(void)
{
	waiting = 1;
	while (!handled)
		;
}

FRAME static void take_signal(int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	struct itimerval timer = { .it_value.tv_usec = 10000, .it_interval.tv_usec = 10000 };

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
	interrupted();
	alarm(0);
}

FRAME static void on_own_stack(void)
{
	take_signal(0);
	keep_frame();
}

FRAME static void on_alternate_stack(void)
{
	static char memory[ALTERNATE_STACK_BYTES];
	stack_t stack = { .ss_sp = memory, .ss_size = sizeof(memory) };

	if (sigaltstack(&stack, NULL))
		err(1, "sigaltstack");
	take_signal(SA_ONSTACK);
	keep_frame();
}

FRAME __attribute__((noreturn)) static void never_returns(void)
{
	burn_us(CASE_US);
	exit(0);
}

/* With no padding between functions, its return address is the first byte of the next one. */
FRAME static void ends_in_call(void)
{
	never_returns();
}

/* labs() is short, but under emulation the PLT still gets as few as one sample in 75. */
FRAME static void through_plt(void)
{
	for (struct budget budget = budget_of(5 * CASE_US); time_is_left(&budget);) {
		/* Or a clock that counts instructions could step over the stub every time. */
		if (random() % 2)
			__asm__ volatile("nop");
		for (long i = 0; i < BATCH / 4; i++)
			__asm__ volatile("" : : "r"(labs(i)));
	}
}

FRAME static void through_vdso(void)
{
	struct timespec now;

	for (struct budget budget = budget_of(CASE_US); time_is_left(&budget);)
		for (int i = 0; i < 500; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME static void *call_plugin(const char *path, const char *function)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*work)(void) = library ? dlsym(library, function) : NULL;

	if (!work)
		errx(1, "%s", dlerror());
	name_thread(function);
	work();
	dlclose(library);
	return work;
}

FRAME static void swap_plugins(void)
{
	void *first = call_plugin("./libfirst.so", "first_work");
	void *second = call_plugin("./libother.so", "other_work");

	if (first != second)
		errx(1, "the second library did not take the place of the first");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "signal", on_own_stack },
		{ "altstack", on_alternate_stack },
		{ "noreturn", ends_in_call },
		{ "plt", through_plt },
		{ "vdso", through_vdso },
		{ "dlopen", swap_plugins },
		{ NULL, NULL },
	};

	return run_scenario(scenarios, argv);
}
