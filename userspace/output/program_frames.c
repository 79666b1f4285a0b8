// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "output/program_frames.h"

/* clang-format off */
static const char *const system_libraries[] = {
	"libc.so", "libc-2.", "libc.musl", "libpthread", "librt.", "ld-linux", "ld-musl", "[vdso]",
	"libstdc++", "libc++", "libgomp", "libomp", NULL
};

/* Prefixes, for libraries that are linked into the program or inlined. */
static const char *const library_functions[] = {
	/* C and C++ */
	"__", "_IO_", "_pthread_", "pthread_", "sem_", "futex_", "do_futex_", "lll_", "new_do_write",
	"std::", "void std::", "bool std::",
	/* Rust */
	"core::", "<std::", "<core::", "parking_lot",
	/* Go */
	"runtime.", "runtime/", "internal/", "sync.", "syscall.", "time.Sleep", "os.", "net.",
	/* Java */
	"java.", "jdk.", "sun.", "Unsafe.", "LockSupport.", "Thread.sleep", "Object.wait",
	"AbstractQueuedSynchronizer", NULL
};

/* The C library's functions that wait or wake, in a static program. */
static const char *const system_calls[] = {
	"accept", "accept4", "clock_nanosleep", "connect", "epoll_pwait", "epoll_wait", "fdatasync",
	"flock", "fsync", "ioctl", "nanosleep", "open", "pause", "poll", "ppoll", "pread", "pselect",
	"pwrite", "read", "readv", "recv", "recvfrom", "recvmsg", "sched_yield", "select", "send",
	"sendmsg", "sendto", "sigsuspend", "sigtimedwait", "sleep", "syscall", "usleep", "wait",
	"wait4", "waitid", "waitpid", "write", "writev", NULL
};

/* Prefixes of what the kernel runs in every wait and every wake-up. */
static const char *const scheduler_functions[] = {
	"schedule", "__schedule", "io_schedule", "preempt_schedule", "__cond_resched",
	"try_to_wake_up", "ttwu_", "wake_up_", "__wake_up", "swake_up", "default_wake_function",
	"autoremove_wake_function", "woken_wake_function", "pollwake", "ep_poll_callback",
	"ep_autoremove_wake_function", "complete", "__traceiter_", "bpf_", "__bpf_", NULL
};

static const char *const thread_starts[] = {
	"_start", "__libc_start_main", "__libc_start_main_impl", "__libc_start_call_main",
	"libc_start_main_stage2", "start_thread", "clone", "__clone", "clone3", "__clone3",
	"__GI___clone3", "thread_start", "runtime.goexit", "ret_from_fork", "ret_from_fork_asm", NULL
};
/* clang-format on */

static bool is_listed(const char *name, const char *const *list)
{
	while (*list && strcmp(name, *list) != 0)
		list++;
	return *list;
}

bool module_is_system_library(const char *name)
{
	return starts_with_any(name, system_libraries);
}

bool function_starts_threads(const char *name)
{
	return is_listed(name, thread_starts);
}

static bool is_kernel(const struct tracedec_stack *stack)
{
	return stack->frame->module->code == TRACEDEC_CODE_KERNEL;
}

static bool is_program(const struct tracedec_frame *frame)
{
	return frame->module->code != TRACEDEC_CODE_KERNEL &&
	       !(frame->flags & TRACEDEC_FRAME_GAP) && strcmp(frame->name, "[unknown]") != 0 &&
	       !module_is_system_library(frame->module->name) &&
	       !starts_with_any(frame->name, library_functions) &&
	       !function_starts_threads(frame->name) &&
	       (frame->flags & TRACEDEC_FRAME_MANAGED || !is_listed(frame->name, system_calls));
}

/* Returns NULL if there is none. Under a managed language, the native code is its runtime's. */
static const struct tracedec_stack *find_program(const struct tracedec_stack *stack)
{
	const struct tracedec_stack *native = NULL;

	for (; stack; stack = stack->caller) {
		bool managed = stack->frame->flags & TRACEDEC_FRAME_MANAGED;

		if ((managed || !native) && is_program(stack->frame)) {
			if (managed)
				return stack;
			native = stack;
		}
	}
	return native;
}

/* For a stack without the program: its user half, or else what called the scheduler. */
static const struct tracedec_stack *skip_scheduler(const struct tracedec_stack *stack)
{
	for (const struct tracedec_stack *user = stack; user; user = user->caller) {
		if (!is_kernel(user))
			return user->frame->flags & TRACEDEC_FRAME_GAP ? user->caller ?: user :
									 user;
	}
	while (stack && stack->caller && starts_with_any(stack->frame->name, scheduler_functions))
		stack = stack->caller;
	return stack;
}

const struct tracedec_stack *stack_program_part(const struct tracedec_stack *stack)
{
	return find_program(stack) ?: skip_scheduler(stack);
}

const struct tracedec_stack *stack_from_library_call(const struct tracedec_stack *stack)
{
	const struct tracedec_stack *program = find_program(stack);

	if (!program)
		return skip_scheduler(stack);
	while (stack != program && (stack->caller != program || is_kernel(stack)))
		stack = stack->caller;
	return stack;
}

const struct tracedec_stack *entry_self_frame(const struct tracedec_entry *entry)
{
	return entry->activity == TRACEDEC_SAMPLE ? entry->stack : stack_program_part(entry->stack);
}

unsigned int entry_frames_below_self(const struct tracedec_entry *entry)
{
	const struct tracedec_stack *self = entry_self_frame(entry);
	unsigned int count = 0;

	for (const struct tracedec_stack *stack = entry->stack; stack != self;
	     stack = stack->caller)
		count++;
	return count;
}
