// SPDX-License-Identifier: GPL-2.0-only
/*
 * The stepper's loop: take a stop, bring the thread's shadow stack up to date with the instruction
 * that it executed, show the next one to the observer, and resume it by a step or at full speed.
 */
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/pool.h"
#include "capture/targets/proc.h"
#include "validate/step/call_tracker.h"

/* Closing and opening the exec trap costs about as much as this many steps. */
#define STEPS_BEFORE_CLOSING 32

#define SYSCALL_STOP (SIGTRAP | 0x80)

/* An address space, shared by threads and by a child of vfork. */
struct address_space {
	unsigned int users;
	struct exec_trap trap;
	struct shadow_pool pool;
	u64 unwatched_steps; /* steps since any thread was in watched code */
};

struct thread {
	pid_t tid;
	pid_t pid;
	struct address_space *space; /* NULL until its parent's event has been seen */
	struct call_tracker tracker;
	int early_status; /* its first stop, if that came before its parent's event */
	int signal; /* being delivered by the step in flight */
	bool is_new;
	bool following; /* its next instruction is watched, and @tracker is up to date */
	bool free; /* resumed at full speed */
	bool in_syscall;
	bool armed; /* resumed to a breakpoint at the end of its next instruction */
	bool remaps; /* the system call in flight may change the mappings */
	bool unblocked; /* it has SIGSEGV blocked, which we lifted while it runs free */
};

struct stepper {
	struct step_run *run;
	struct step_observer *observer;
	const struct arch *arch;
	struct tracee_queue queue;
	ARRAY(struct thread *) threads;
	pid_t command;
	sigset_t mask; /* the caller's, for the command */
	struct tracedec_error *err;
	int result;
};

static struct address_space *address_space_new(struct stepper *stepper)
{
	struct address_space *space = calloc(1, sizeof(*space));

	if (!space)
		return NULL;
	space->users = 1;
	exec_trap_init(&space->trap);
	space->pool = (struct shadow_pool){ .arch = stepper->arch,
					    .leave = stepper->observer->leave,
					    .arg = stepper->observer };
	return space;
}

static void leave_address_space(struct thread *thread)
{
	struct address_space *space = thread->space;

	if (!space)
		return;
	shadow_end(&space->pool, &thread->tracker.stack);
	thread->space = NULL;
	if (--space->users)
		return;
	shadow_pool_free(&space->pool);
	exec_trap_free(&space->trap);
	free(space);
}

static struct thread *thread_get(struct stepper *stepper, pid_t tid)
{
	struct thread *thread;

	array_for_each(known, &stepper->threads)
		if ((*known)->tid == tid)
			return *known;
	thread = calloc(1, sizeof(*thread));
	if (!thread || !array_push(&stepper->threads, thread)) {
		free(thread);
		return NULL;
	}
	thread->tid = tid;
	return thread;
}

static void thread_drop(struct stepper *stepper, pid_t tid)
{
	array_for_each(slot, &stepper->threads) {
		if ((*slot)->tid != tid)
			continue;
		leave_address_space(*slot);
		free(*slot);
		*slot = stepper->threads.items[--stepper->threads.count];
		return;
	}
}

static int resume(struct thread *thread, int signal)
{
	/* A blocked SIGSEGV at the exec trap would make the kernel reset the program's handler. */
	if (thread->free && !thread->in_syscall)
		thread->unblocked = tracee_block(thread->tid, SIGSEGV, false);
	thread->signal = signal;
	ptrace(thread->free ? PTRACE_SYSCALL : PTRACE_SINGLESTEP, thread->tid, 0, signal);
	return 0;
}

/* Stops the threads that could enter watched code unseen, and opens the exec trap. */
static int open_exec_trap(struct stepper *stepper, struct thread *thread,
			  struct step_mapping *mapping)
{
	array_for_each(slot, &stepper->threads) {
		struct thread *other = *slot;

		if (other == thread || other->space != thread->space || !other->free ||
		    other->in_syscall)
			continue;
		ptrace(PTRACE_INTERRUPT, other->tid, 0, 0);
		if (tracee_await(&stepper->queue, other->tid) == -ENOMEM)
			return -ENOMEM;
	}
	thread->space->unwatched_steps = 0;
	return exec_trap_open(&thread->space->trap, mapping, &stepper->queue, thread->tid);
}

static int observe(struct stepper *stepper, struct thread *thread,
		   const struct step_mapping *mapping)
{
	const struct step_point step = { .pid = thread->pid,
					 .tid = thread->tid,
					 .regs = thread->tracker.regs,
					 .mapping = mapping,
					 .stack = &thread->tracker.stack,
					 .pointer_mask = thread->space->pool.pointer_mask };
	int ret = thread->following ? 0 :
				      call_tracker_resync(&thread->tracker, thread->tid,
							  stepper->observer, mapping);

	thread->space->unwatched_steps = 0;
	return ret ?: stepper->observer->step(stepper->observer, &step);
}

/*
 * The thread is stopped before a new instruction. Unless it is @settled it has just been in a system
 * call, and may not be made to call another.
 */
static int arrive(struct stepper *stepper, struct thread *thread, bool settled)
{
	struct address_space *space = thread->space;
	u64 pc = thread->tracker.regs[stepper->arch->pc];
	struct step_mapping *mapping;
	bool watched;
	int ret;

	space->trap.stale |= thread->remaps;
	ret = exec_trap_find(&space->trap, stepper->observer, thread->tid, pc, &mapping);
	if (ret)
		return ret;
	watched = mapping && mapping->watched;
	if (watched)
		ret = observe(stepper, thread, mapping);
	else if (++space->unwatched_steps > STEPS_BEFORE_CLOSING && settled)
		ret = exec_trap_close(&space->trap, &stepper->queue, thread->tid);
	thread->following = watched;
	thread->free = ret > 0;
	thread->remaps = false;
	if (ret)
		return ret < 0 ? ret : resume(thread, 0);

	if (watched && mapping->closed && settled)
		ret = open_exec_trap(stepper, thread, mapping);
	exec_trap_decode(&space->trap, mapping, thread->tid, pc, &thread->tracker.next);
	thread->remaps = thread->tracker.next.insn.kind == INSN_SYSCALL &&
			 tracee_may_remap(thread->tid, false);
	stepper->run->steps++;
	if (!ret && thread->tracker.next.exclusive && settled)
		ret = tracee_cross_exclusive(&stepper->queue, thread->tid, pc);
	return ret ? min(ret, 0) : resume(thread, 0);
}

/* A stop that may come anywhere in a thread that ran free: step until one that is settled. */
static int start_stepping(struct thread *thread, int signal)
{
	if (thread->free) {
		thread->free = false;
		thread->tracker.next = (struct known_insn){ .insn.kind = INSN_SYSCALL };
		thread->remaps = true;
	}
	return resume(thread, signal);
}

static int on_syscall(struct stepper *stepper, struct thread *thread)
{
	thread->in_syscall = !thread->in_syscall;
	if (thread->in_syscall) {
		thread->remaps = tracee_may_remap(thread->tid, true);
		return resume(thread, 0);
	}
	return tracee_registers(thread->tid, thread->tracker.regs) ?:
								     arrive(stepper, thread, false);
}

static int on_trap(struct stepper *stepper, struct thread *thread)
{
	const struct arch *arch = stepper->arch;
	enum insn_kind kind = thread->tracker.next.insn.kind;
	siginfo_t info = { .si_code = TRAP_TRACE };
	u64 regs[MAX_REGS] = {};
	int ret = tracee_registers(thread->tid, regs);
	bool moved = regs[arch->pc] != thread->tracker.regs[arch->pc] ||
		     regs[arch->sp] != thread->tracker.regs[arch->sp];

	if (ret)
		return ret;
	/* Asking costs a system call, and a plain instruction that moved on can only be a step. */
	if (!moved || thread->signal || kind == INSN_PAD || kind == INSN_SYSCALL)
		ptrace(PTRACE_GETSIGINFO, thread->tid, 0, &info);
	if (info.si_code == SI_KERNEL || info.si_code < 0 ||
	    (info.si_code == SI_USER && info.si_pid) ||
	    (info.si_code == TRAP_BRKPT && kind == INSN_PAD && !moved))
		return resume(thread, SIGTRAP);

	/* A repeated string instruction stops after each byte, under the same rule. */
	if (!moved && !thread->signal && thread->tracker.next.insn.repeats &&
	    host_break_at(thread->tid,
			  thread->tracker.next.address + thread->tracker.next.insn.size)) {
		thread->armed = true;
		ptrace(PTRACE_CONT, thread->tid, 0, 0);
		return 0;
	}

	/* On entry to a handler the code is the signal's number (ptrace_notify() in the kernel). */
	if (thread->following && thread->signal && info.si_code == SIGTRAP)
		ret = call_tracker_follow_signal(&thread->tracker, thread->tid, regs);
	else if (thread->following && moved)
		ret = call_tracker_follow(&thread->tracker, regs);
	memcpy(thread->tracker.regs, regs, sizeof(regs));
	return ret ?: arrive(stepper, thread, kind != INSN_SYSCALL && (moved || !thread->signal));
}

static int on_fault(struct stepper *stepper, struct thread *thread)
{
	struct step_mapping *mapping = NULL;
	u64 regs[MAX_REGS] = {};
	siginfo_t info = {};
	int ret = tracee_registers(thread->tid, regs);
	u64 pc = regs[stepper->arch->pc];

	ptrace(PTRACE_GETSIGINFO, thread->tid, 0, &info);
	if (!ret && info.si_code == SEGV_ACCERR && (u64)info.si_addr == pc &&
	    thread->space->trap.syscall_insn)
		ret = exec_trap_find(&thread->space->trap, stepper->observer, thread->tid, pc,
				     &mapping);
	if (ret)
		return ret;
	if (!mapping || !mapping->watched)
		return start_stepping(thread, SIGSEGV);

	/* Another thread may have opened it since, but opening it again does no harm. */
	ret = open_exec_trap(stepper, thread, mapping);
	if (ret || thread->following)
		return ret ?: resume(thread, 0);
	memcpy(thread->tracker.regs, regs, sizeof(regs));
	return arrive(stepper, thread, true);
}

static int on_exec(struct stepper *stepper, struct thread *thread)
{
	pid_t tid = thread->tid;
	unsigned long former = tid;
	int ret;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &former);
	if ((pid_t)former != tid)
		thread_drop(stepper, former);
	leave_address_space(thread);
	/* The next stop ends the system call, at the program's first instruction. */
	*thread = (struct thread){ .tid = tid, .pid = tid, .tracker.next.insn.kind = INSN_SYSCALL };
	ret = tracee_registers(tid, thread->tracker.regs);
	if (ret == -ENOEXEC) {
		stepper->run->foreign++;
		ptrace(PTRACE_DETACH, tid, 0, 0);
		thread_drop(stepper, tid);
		return 0;
	}
	thread->space = address_space_new(stepper);
	if (!thread->space || shadow_start(&thread->tracker.stack, SHADOW_ROOT))
		return -ENOMEM;
	thread->space->pool.pointer_mask = host_tracee_pointer_mask(tid);
	thread->tracker.pool = &thread->space->pool;
	thread->following = true;
	return ret ?: resume(thread, 0);
}

static int on_first_stop(struct stepper *stepper, struct thread *thread)
{
	u64 parent_sp = thread->tracker.regs[stepper->arch->sp];
	int ret = tracee_registers(thread->tid, thread->tracker.regs);

	thread->is_new = false;
	if (!ret && thread->tracker.regs[stepper->arch->sp] != parent_sp) {
		shadow_end(&thread->space->pool, &thread->tracker.stack);
		ret = shadow_start(&thread->tracker.stack, SHADOW_ROOT);
	}
	return ret ?: arrive(stepper, thread, false);
}

static int on_clone(struct stepper *stepper, struct thread *parent, int event)
{
	struct thread *child;
	unsigned long tid;

	if (ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &tid) ||
	    tracee_registers(parent->tid, parent->tracker.regs))
		return -ESRCH;
	child = thread_get(stepper, tid);
	if (!child)
		return -ENOMEM;
	child->pid = event == PTRACE_EVENT_CLONE ? parent->pid : child->tid;
	child->is_new = true;
	child->following = parent->following;
	memcpy(child->tracker.regs, parent->tracker.regs, sizeof(child->tracker.regs));
	if (event == PTRACE_EVENT_FORK) {
		child->space = address_space_new(stepper);
		if (!child->space || exec_trap_copy(&child->space->trap, &parent->space->trap))
			return -ENOMEM;
		child->space->pool.pointer_mask = parent->space->pool.pointer_mask;
	} else {
		child->space = parent->space;
		child->space->users++;
	}
	child->tracker.pool = &child->space->pool;
	if (shadow_copy(&child->tracker.stack, &parent->tracker.stack))
		return -ENOMEM;
	resume(parent, 0);
	return child->early_status ? on_first_stop(stepper, child) : 0;
}

static int on_stop(struct stepper *stepper, struct thread *thread, int status)
{
	int signal = WSTOPSIG(status), event = status >> 16;

	if (thread->unblocked)
		tracee_block(thread->tid, SIGSEGV, true);
	if (thread->armed)
		host_break_at(thread->tid, 0);
	thread->unblocked = false;
	thread->armed = false;

	if (event == PTRACE_EVENT_EXEC)
		return on_exec(stepper, thread);
	if (!thread->space) {
		thread->early_status = status;
		return 0;
	}
	if (thread->is_new)
		return on_first_stop(stepper, thread);
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
		/* Job control stopped it. SIGCONT brings another stop of this kind, with SIGTRAP. */
		ptrace(PTRACE_LISTEN, thread->tid, 0, 0);
		return 0;
	}
	if (event == PTRACE_EVENT_STOP)
		return start_stepping(thread, 0);
	if (event)
		return on_clone(stepper, thread, event);
	if (signal == SYSCALL_STOP)
		return on_syscall(stepper, thread);
	if (signal == SIGSEGV)
		return on_fault(stepper, thread);
	if (signal == SIGTRAP && !thread->free)
		return on_trap(stepper, thread);
	if (signal == SIGTRAP && tracee_clear_trap_flag(thread->tid))
		return resume(thread, 0);
	return start_stepping(thread, signal);
}

static int on_event(struct stepper *stepper, const struct tracee_event *event)
{
	struct thread *thread;
	int ret;

	if (!WIFSTOPPED(event->status)) {
		if (event->tid == stepper->command)
			stepper->run->status = event->status;
		thread_drop(stepper, event->tid);
		return 0;
	}
	thread = thread_get(stepper, event->tid);
	ret = thread ? on_stop(stepper, thread, event->status) : -ENOMEM;
	if (ret == -ENOMEM)
		return fail_memory(stepper->err);
	if (ret && ret != -ESRCH)
		return fail(
			stepper->err, ret,
			"cannot step thread %d: %m; if a security policy forbids it to make code executable again, step without --module",
			event->tid);
	return 0;
}

static void kill_all(struct stepper *stepper, pid_t failed_tid)
{
	struct tracee_event event;

	kill(failed_tid, SIGKILL);
	array_for_each(thread, &stepper->threads)
		kill((*thread)->tid, SIGKILL);
	while (!tracee_wait(&stepper->queue, false, &event))
		if (WIFSTOPPED(event.status))
			kill(event.tid, SIGKILL);
}

static void *trace(void *arg)
{
	struct stepper *stepper = arg;
	struct tracee_event event;

	stepper->command = tracee_launch(&stepper->queue, stepper->run->argv, stepper->run->quiet,
					 &stepper->mask, stepper->err);
	stepper->result = min(stepper->command, 0);
	while (!stepper->result &&
	       !tracee_wait(&stepper->queue, stepper->threads.count > 1, &event)) {
		stepper->result = on_event(stepper, &event);
		if (stepper->result)
			kill_all(stepper, event.tid);
	}
	while (stepper->threads.count)
		thread_drop(stepper, stepper->threads.items[0]->tid);
	return NULL;
}

/* The tracer is a thread of its own, so that waiting for any child reaps none of the caller's. */
int step_command(struct step_run *run, struct step_observer *observer, struct tracedec_error *err)
{
	struct stepper stepper = {
		.run = run, .observer = observer, .arch = arch_of_host(), .err = err
	};
	pthread_t tracer;
	int ret;

	ret = proc_need_ours(err);
	if (ret)
		return ret;
	pthread_sigmask(SIG_SETMASK, NULL, &stepper.mask);
	ret = pool_spawn(&tracer, "tracedec-step", trace, &stepper);
	if (ret)
		return fail(err, ret, "cannot start a thread to step %s: %m", run->argv[0]);
	pthread_join(tracer, NULL);
	array_free(&stepper.threads);
	array_free(&stepper.queue.events);
	return stepper.result;
}
