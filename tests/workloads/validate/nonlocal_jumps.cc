// SPDX-License-Identifier: GPL-2.0-only
/* Leaves frames without returning, for 0.3 s of CPU time. Usage: nonlocal_jumps throw|longjmp|swapcontext */
#include <csetjmp>
#include <cstring>
#include <ctime>
#include <ucontext.h>

#define FUNCTION static __attribute__((noinline))

static jmp_buf target;
static ucontext_t main_context, fiber_context;
static char fiber_stack[64 << 10];

FUNCTION void throw_once()
{
	throw 1;
}

FUNCTION void throw_and_catch()
{
	try {
		throw_once();
	} catch (int) {
	}
}

FUNCTION void jump()
{
	_longjmp(target, 1);
}

FUNCTION void set_and_jump()
{
	if (!_setjmp(target))
		jump();
}

FUNCTION void run_fiber()
{
	for (;;)
		swapcontext(&fiber_context, &main_context);
}

FUNCTION void switch_to_fiber()
{
	swapcontext(&main_context, &fiber_context);
}

int main(int argc, char **argv)
{
	void (*turn)() = switch_to_fiber;

	if (argc != 2)
		return 2;
	if (!strcmp(argv[1], "throw"))
		turn = throw_and_catch;
	else if (!strcmp(argv[1], "longjmp"))
		turn = set_and_jump;
	getcontext(&fiber_context);
	fiber_context.uc_stack.ss_sp = fiber_stack;
	fiber_context.uc_stack.ss_size = sizeof(fiber_stack);
	makecontext(&fiber_context, run_fiber, 0);
	while (clock() < CLOCKS_PER_SEC * 3 / 10) {
		for (int i = 0; i < 1000; i++)
			turn();
	}
	return 0;
}
