// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hand-written fibers for x86-64, one for each common way to start one, and a call on a second
 * stack. Each spins in leaf() for the same time.
 */
#include <stdlib.h>
#include <sys/mman.h>

#define STACK_SIZE 65536
#define NR_SAVED_REGS 6
#define FIXED __attribute__((noipa))

void switch_fiber(void **from, void *to);
void bare_trampoline(void);
void described_trampoline(void);
void call_on_stack(void (*function)(void), void *top);
void false_root(void (*function)(void));

__asm__(".pushsection .text\n"
	".macro function name\n .type \\name, @function\n \\name:\n .endm\n"
	"function switch_fiber\n"
	"	push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"	mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
	"	.size switch_fiber, . - switch_fiber\n"
	"function bare_trampoline\n"
	"	call *%rbx; ud2\n"
	"	.size bare_trampoline, . - bare_trampoline\n"
	"function described_trampoline\n"
	"	.cfi_startproc; call *%rbx; call abort@PLT; .cfi_endproc\n"
	"	.size described_trampoline, . - described_trampoline\n"
	"function call_on_stack\n"
	"	.cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
	"	mov %rsp, %rbx; .cfi_def_cfa_register %rbx\n"
	"	mov %rsi, %rsp; call *%rdi; mov %rbx, %rsp\n"
	"	pop %rbx; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc\n"
	"	.size call_on_stack, . - call_on_stack\n"
	"function false_root\n"
	"	.cfi_startproc; .cfi_undefined %rip\n"
	"	push %rax; call *%rdi; pop %rax; ret; .cfi_endproc\n"
	"	.size false_root, . - false_root\n"
	".popsection");

static volatile long sum;
static void *scheduler, *current;

FIXED static void leaf(void)
{
	for (int i = 0; i < 10000000; i++)
		sum += i;
}

#define FIBER(name)                                \
	FIXED static void name(void)               \
	{                                          \
		leaf();                            \
		switch_fiber(&current, scheduler); \
		sum++;                             \
	}

FIBER(returns_to_zero)
FIBER(returns_to_function)
FIBER(returns_to_filler)
FIBER(on_main_stack)
FIBER(after_trampoline)

/* The word after the stack is not readable. */
static void **new_stack(void)
{
	char *memory = mmap(NULL, 2UL * STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED || mprotect(memory, STACK_SIZE, PROT_READ | PROT_WRITE))
		exit(1);
	return (void **)(memory + STACK_SIZE);
}

FIXED static void start(void **top, void (*entry)(void), void (*in_rbx)(void))
{
	top[-1] = entry;
	top[-2] = NULL;
	top[-3] = in_rbx;
	switch_fiber(&scheduler, top - 1 - NR_SAVED_REGS);
}

static void start_directly(void **top, void (*function)(void), void *return_address)
{
	top[-1] = return_address;
	start(top - 1, function, NULL);
}

int main(int argc, char **argv)
{
	void *local[STACK_SIZE / sizeof(void *)] __attribute__((aligned(16)));

	start_directly(new_stack(), returns_to_zero, NULL);
	start_directly(new_stack(), returns_to_function, leaf);
	start_directly(new_stack(), returns_to_filler, (void *)0xdeadbeef);
	start_directly(local + STACK_SIZE / sizeof(void *), on_main_stack, NULL);
	start(new_stack(), bare_trampoline, after_trampoline);
	start(new_stack(), described_trampoline, after_trampoline);
	call_on_stack(leaf, new_stack());
	if (argc > 1)
		false_root(leaf);
	return 0;
}
