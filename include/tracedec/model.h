/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The data model of a decoded trace.
 *
 * The library allocates all of these and may add members at their ends, so a caller never embeds
 * one or steps through an array of them. Strings, modules, frames, stacks and threads are
 * interned: within a session, equal contents have equal addresses. Strings come from untrusted
 * files, and may hold any byte but NUL.
 */
#ifndef TRACEDEC_MODEL_H
#define TRACEDEC_MODEL_H

#include <stdint.h>

/* From best to worst. */
enum tracedec_verdict {
	TRACEDEC_COMPLETE, /* reached the thread's root, and every step passed its checks */
	TRACEDEC_RECOVERED, /* reached the root, but a step needed the scan */
	TRACEDEC_UNCHECKED, /* the bytes or binaries to judge it are not available */
	TRACEDEC_TRUNCATED, /* right as far as it goes; the captured bytes or a limit ran out */
	TRACEDEC_BROKEN, /* a step failed its checks and nothing recovered it */
};

#define TRACEDEC_NR_VERDICTS 5

enum tracedec_code {
	TRACEDEC_CODE_NATIVE,
	TRACEDEC_CODE_KERNEL,
	TRACEDEC_CODE_JIT,
	TRACEDEC_CODE_EMULATED, /* guest code that an emulator translated */
};

/**
 * struct tracedec_module - a file, the kernel, one of its modules, or JIT code
 * @name: as the views show it: "libc.so.6", "[kernel]", "libm.so.6 [emulated]"
 * @path: where the profiled process found it; may equal @name
 * @build_id: in hexadecimal, or ""
 * @code: enum tracedec_code
 */
struct tracedec_module {
	const char *name;
	const char *path;
	const char *build_id;
	uint64_t code;
};

#define TRACEDEC_FRAME_INLINED (1U << 0) /* inlined into its caller */
#define TRACEDEC_FRAME_GAP (1U << 1) /* "[gap]": frames are missing here, or could not be proved */
#define TRACEDEC_FRAME_MANAGED (1U << 2) /* a function of Python, Java or JavaScript */
#define TRACEDEC_FRAME_INTERPRETER (1U << 3) /* the runtime's code that runs a managed frame */

/**
 * struct tracedec_frame - a function, or a place in one
 * @name: the demangled name; "libfoo.so+0x1a40" in stripped code, "[unknown]" in none
 * @module: never NULL
 * @file: the source file, or NULL; unless the frame is managed, only with TRACEDEC_OPEN_INLINE
 * @address: the offset in the module's file, or the address in kernel, JIT and unknown code; for a
 *	caller, that of the call's last byte. 0 without TRACEDEC_OPEN_ADDRESSES.
 * @line: the line in @file, or 0
 * @flags: TRACEDEC_FRAME_*
 * @elf_address: @address as the module's ELF file has it, which is what addr2line and objdump
 *	take; 0 if it is not known
 * @start_line: the line at which the function is declared, or 0
 */
struct tracedec_frame {
	const char *name;
	const struct tracedec_module *module;
	const char *file;
	uint64_t address;
	uint32_t line;
	uint32_t flags;
	uint64_t elf_address;
	uint64_t start_line;
};

/* A stack is its innermost frame and the stack of its caller, which is NULL above the outermost. */
struct tracedec_stack {
	const struct tracedec_stack *caller;
	const struct tracedec_frame *frame;
};

#define TRACEDEC_STACK_GAP (1U << 0) /* it holds a frame with TRACEDEC_FRAME_GAP */
#define TRACEDEC_STACK_NO_ROOT (1U << 1) /* it stops short of the thread's root, for any reason */

/**
 * struct tracedec_thread - a thread under one name
 * @name: its name at the time
 * @process_name: the name of its process's main thread at the time
 * @cgroup: the path of its cgroup, or NULL
 * @pid: the process, or -1 if the trace does not say
 * @tid: the thread, or -1 if the trace does not say
 * @start_ns: when the thread was created, or 0 if before the trace; tells a reused @tid apart
 * @process_start_ns: the same for the process
 * @command: the command line of its process at the time, or NULL if the trace does not have it
 */
struct tracedec_thread {
	const char *name;
	const char *process_name;
	const char *cgroup;
	int32_t pid;
	int32_t tid;
	uint64_t start_ns;
	uint64_t process_start_ns;
	const char *command;
};

/* A sample, or the state of a thread for a span of time. */
enum tracedec_activity {
	TRACEDEC_SAMPLE,
	TRACEDEC_RUNNING,
	TRACEDEC_RUNNABLE, /* preempted, or woken and waiting for a CPU */
	TRACEDEC_SLEEPING,
	TRACEDEC_UNINTERRUPTIBLE,
};

enum tracedec_waker_kind {
	TRACEDEC_WAKER_THREAD,
	TRACEDEC_WAKER_INTERRUPT,
	TRACEDEC_WAKER_TIMER,
};

/**
 * struct tracedec_waker - the thread or interrupt that ended a wait; interned
 * @name: the waking thread's name, "[interrupt]" or "[timer]"
 * @stack: the waker's stack, or NULL
 * @kind: enum tracedec_waker_kind
 * @tid: the waking thread, which need not be a target; -1 if there is none, or it is not known
 * @verdict: enum tracedec_verdict of @stack
 * @stack_flags: TRACEDEC_STACK_* of @stack
 */
struct tracedec_waker {
	const char *name;
	const struct tracedec_stack *stack;
	uint32_t kind;
	int32_t tid;
	uint32_t verdict;
	uint32_t stack_flags;
};

enum tracedec_jit_names {
	TRACEDEC_JIT_UNNAMED,
	TRACEDEC_JIT_PERF_MAP,
	TRACEDEC_JIT_DUMP,
};

/**
 * struct tracedec_region - executable memory that no file holds; interned
 * @path: "", or the memfd or shared memory behind it
 * @start: its first address
 * @end: the address after its last
 * @names: enum tracedec_jit_names: what named the frame that lies in it
 */
struct tracedec_region {
	const char *path;
	uint64_t start;
	uint64_t end;
	uint64_t names;
};

#define TRACEDEC_COUNTER_PROBE (1U << 0) /* its periods are hits of a probe, which views count */

/**
 * struct tracedec_counter - an event that was sampled
 * @name: "cycles", "cpu-clock", "sched:sched_switch"
 * @samples: how many have been decoded so far, whatever the filters, with those of idle CPUs
 * @group: the first counter of its group, which may be itself. A fallback event, or the same event
 *	on another kind of core, joins that counter's group and is summed with it.
 * @lost: samples of its group that were lost, in the group's first counter; 0 if the trace does not
 *	say which event lost them
 * @value: what the values of its samples are, such as "arg0"; NULL if they have none
 * @flags: TRACEDEC_COUNTER_*
 */
struct tracedec_counter {
	const char *name;
	uint64_t samples;
	const struct tracedec_counter *group;
	uint64_t lost;
	const char *value;
	uint64_t flags;
};

/**
 * struct tracedec_event - a sample, or a span of a thread's life
 * @time_ns: when a sample was taken or a span began, on the clock of the trace
 * @duration_ns: the length of a span; the CPU time that a sample stands for, or 0 if not known
 * @thread: never NULL
 * @stack: kernel frames on top of user frames; NULL if there are none, as in every running span
 * @waker: who ended a blocked span, or NULL
 * @region: where the innermost JIT frame of @stack lies, or NULL
 * @counter: what a sample counted; NULL in a span
 * @period: how many events a sample stands for
 * @number: counts the samples of the trace from 1, whatever the filters; 0 in a span
 * @cpu: where it happened, or -1 if not known
 * @activity: enum tracedec_activity
 * @verdict: enum tracedec_verdict of @stack
 * @stack_flags: TRACEDEC_STACK_* of @stack
 * @merged: how many more samples of a probe this one includes. Samples are merged, and have no
 *	stack, when a ring is nearly full. @period and @value are those of them all.
 * @value: the value of a probe, summed over the @period hits that the sample stands for
 *
 * Samples arrive in order of @time_ns, and a span arrives when it ends.
 */
struct tracedec_event {
	uint64_t time_ns;
	uint64_t duration_ns;
	const struct tracedec_thread *thread;
	const struct tracedec_stack *stack;
	const struct tracedec_waker *waker;
	const struct tracedec_region *region;
	const struct tracedec_counter *counter;
	uint64_t period;
	uint64_t number;
	int32_t cpu;
	uint16_t activity;
	uint16_t verdict;
	uint32_t stack_flags;
	uint32_t merged;
	uint64_t value;
};

/**
 * struct tracedec_health - a problem that makes the profile incomplete or inexact
 * @code: "samples-lost", "file-truncated" and so on
 * @message: the size, the likely cause and the remedy
 */
struct tracedec_health {
	const char *code;
	const char *message;
};

#endif
