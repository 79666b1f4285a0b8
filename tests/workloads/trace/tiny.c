// SPDX-License-Identifier: GPL-2.0-only
/*
 * The program in tests/trace/tdc/version1.tdc. It has no libc, so that a trace with a copy of it is
 * small, and so is for x86-64 only. A parent wakes its child ten times; the child runs JIT code.
 *
 *	gcc -O2 -g -static -nostdlib -mgeneral-regs-only -fno-stack-protector tiny.c
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define JIT_ADDRESS 0x10000000

void _start(void); /* NOLINT: the entry point */

static volatile long sum;

static inline long call(long number, long a, long b, long c, long d)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = -1;
	register long r9 __asm__("r9") = 0;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

static inline __attribute__((always_inline)) void add(long value)
{
	sum += value;
}

static __attribute__((noipa)) void leaf(void)
{
	for (long i = 0; i < 4000000; i++)
		add(i);
}

static __attribute__((noipa)) void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		leaf();
	add(1);
}

static void write_map(void)
{
	static const char line[] = "10000000 10 jit_loop\n";
	char path[] = "/tmp/perf-0000000000.map", *digits = path + 20, *start;

	for (long pid = call(SYS_getpid, 0, 0, 0, 0); pid; pid /= 10)
		*--digits = '0' + pid % 10;
	for (start = path + 10; (*start++ = *digits++);)
		;
	call(SYS_write, call(SYS_open, (long)path, O_WRONLY | O_CREAT | O_TRUNC, 0600, 0),
	     (long)line, sizeof(line) - 1, 0);
}

static __attribute__((noipa)) void child(int from_parent)
{
	/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
	static const char code[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
	volatile char *memory = (char *)JIT_ADDRESS; /* NOLINT(performance-no-int-to-ptr) */
	char byte;

	call(SYS_mmap, JIT_ADDRESS, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
	     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED);
	for (unsigned int i = 0; i < sizeof(code); i++)
		memory[i] = code[i];
	write_map();
	for (int i = 0; i < 10; i++) {
		call(SYS_read, from_parent, (long)&byte, 1, 0);
		((void (*)(long))memory)(4000000);
	}
}

static __attribute__((noipa)) void parent(int to_child)
{
	for (int i = 0; i < 10; i++) {
		descend(3);
		call(SYS_write, to_child, (long)"x", 1, 0);
		call(SYS_nanosleep, (long)(long[]){ 0, 10000000 }, 0, 0, 0);
	}
	call(SYS_wait4, -1, 0, 0, 0);
}

void _start(void) /* NOLINT: the entry point */
{
	int ends[2] = {};

	call(SYS_pipe, (long)ends, 0, 0, 0);
	if (call(SYS_fork, 0, 0, 0, 0))
		parent(ends[1]);
	else
		child(ends[0]);
	call(SYS_exit, 0, 0, 0, 0);
}
