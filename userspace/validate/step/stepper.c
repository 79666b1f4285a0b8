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

/* Arming and disarming the exec trap costs about as much as this many steps. */
#define STEPS_BEFORE_ARMING 32

#define SYSCALL_STOP (SIGTRAP | 0x80)

/* An address space, shared by threads and by a child of vfork. */
struct tracee_mm {
	unsigned int users;
	struct exec_trap trap;
	struct shadow_pool pool;
	u64 unwatched_steps; /* steps since any thread was in watched code */
};

struct thread {
	pid_t tid;
	pid_t pid;
	struct tracee_mm *mm; /* NULL until its parent's event has been seen */
	struct call_tracker tracker;
	int early_status; /* its first stop, if that came before its parent's event */
	int signal; /* being delivered by the step in flight */
	bool is_new;
	bool following; /* its next instruction is watched, and @tracker is up to date */
	bool runs_freely; /* resumed at full speed */
	bool in_syscall;
	bool has_breakpoint; /* resumed to a breakpoint at the end of its next instruction */
	bool remaps; /* the system call in flight may change the mappings */
	bool segv_unblocked; /* it has SIGSEGV blocked, but not while it runs freely */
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

static struct tracee_mm *tracee_mm_new(struct stepper *stepper)
{
	struct tracee_mm *mm = calloc(1, sizeof(*mm));

	if (!mm)
		return NULL;
	mm->users = 1;
	exec_trap_init(&mm->trap);
	mm->pool = (struct shadow_pool){ .arch = stepper->arch,
					 .leave = stepper->observer->leave,
					 .arg = stepper->observer };
	return mm;
}

static void thread_put_mm(struct thread *thread)
{
	struct tracee_mm *mm = thread->mm;

	if (!mm)
		return;
	shadow_end(&mm->pool, &thread->tracker.stack);
	thread->mm = NULL;
	if (--mm->users)
		return;
	shadow_pool_free(&mm->pool);
	exec_trap_free(&mm->trap);
	free(mm);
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
		thread_put_mm(*slot);
		free(*slot);
		*slot = stepper->threads.items[--stepper->threads.count];
		return;
	}
}

static int resume(struct thread *thread, int signal)
{
	/* A blocked SIGSEGV at the exec trap would make the kernel reset the program's handler. */
	if (thread->runs_freely && !thread->in_syscall)
		thread->segv_unblocked = tracee_block(thread->tid, SIGSEGV, false);
	thread->signal = signal;
	ptrace(thread->runs_freely ? PTRACE_SYSCALL : PTRACE_SINGLESTEP, thread->tid, 0, signal);
	return 0;
}

/* Stops the threads that could enter watched code unseen, and disarms the exec trap. */
static int disarm_exec_trap(struct stepper *stepper, struct thread *thread,
			    struct step_mapping *mapping)
{
	array_for_each(slot, &stepper->threads) {
		struct thread *other = *slot;

		if (other == thread || other->mm != thread->mm || !other->runs_freely ||
		    other->in_syscall)
			continue;
		ptrace(PTRACE_INTERRUPT, other->tid, 0, 0);
		if (tracee_await(&stepper->queue, other->tid) == -ENOMEM)
			return -ENOMEM;
	}
	thread->mm->unwatched_steps = 0;
	return exec_trap_disarm(&thread->mm->trap, mapping, &stepper->queue, thread->tid);
}

static int observe(struct stepper *stepper, struct thread *thread,
		   const struct step_mapping *mapping)
{
	const struct step_point step = { .pid = thread->pid,
					 .tid = thread->tid,
					 .regs = thread->tracker.regs,
					 .mapping = mapping,
					 .stack = &thread->tracker.stack,
					 .pointer_mask = thread->mm->pool.pointer_mask };
	int ret = thread->following ? 0 :
				      call_tracker_resync(&thread->tracker, thread->tid,
							  stepper->observer, mapping);

	thread->mm->unwatched_steps = 0;
	return ret ?: stepper->observer->step(stepper->observer, &step);
}

/*
 * The thread is stopped before a new instruction. Without @may_inject it has just been in a system
 * call, and must not be made to call another.
 */
static int before_next_insn(struct stepper *stepper, struct thread *thread, bool may_inject)
{
	struct tracee_mm *mm = thread->mm;
	u64 pc = thread->tracker.regs[stepper->arch->pc];
	struct step_mapping *mapping;
	bool watched;
	int ret;

	mm->trap.stale |= thread->remaps;
	ret = exec_trap_find(&mm->trap, stepper->observer, thread->tid, pc, &mapping);
	if (ret)
		return ret;
	watched = mapping && mapping->watched;
	if (watched)
		ret = observe(stepper, thread, mapping);
	else if (++mm->unwatched_steps > STEPS_BEFORE_ARMING && may_inject)
		ret = exec_trap_arm(&mm->trap, &stepper->queue, thread->tid);
	thread->following = watched;
	thread->runs_freely = ret > 0;
	thread->remaps = false;
	if (ret)
		return ret < 0 ? ret : resume(thread, 0);

	if (watched && mapping->armed && may_inject)
		ret = disarm_exec_trap(stepper, thread, mapping);
	exec_trap_decode(&mm->trap, mapping, thread->tid, pc, &thread->tracker.next);
	thread->remaps = thread->tracker.next.insn.kind == INSN_SYSCALL &&
			 tracee_may_remap(thread->tid, false);
	stepper->run->steps++;
	if (!ret && thread->tracker.next.exclusive && may_inject)
		ret = tracee_cross_exclusive(&stepper->queue, thread->tid, pc);
	return ret ? min(ret, 0) : resume(thread, 0);
}

/* A stop that may come anywhere in a thread that ran free: step until a call may be injected. */
static int start_stepping(struct thread *thread, int signal)
{
	if (thread->runs_freely) {
		thread->runs_freely = false;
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
		       before_next_insn(stepper, thread, false);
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
		thread->has_breakpoint = true;
		ptrace(PTRACE_CONT, thread->tid, 0, 0);
		return 0;
	}

	/* On entry to a handler the code is the signal's number (ptrace_notify() in the kernel). */
	if (thread->following && thread->signal && info.si_code == SIGTRAP)
		ret = call_tracker_follow_signal(&thread->tracker, thread->tid, regs);
	else if (thread->following && moved)
		ret = call_tracker_follow(&thread->tracker, regs);
	memcpy(thread->tracker.regs, regs, sizeof(regs));
	return ret   ?:
		       before_next_insn(stepper, thread,
					kind != INSN_SYSCALL && (moved || !thread->signal));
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
	    thread->mm->trap.syscall_insn)
		ret = exec_trap_find(&thread->mm->trap, stepper->observer, thread->tid, pc,
				     &mapping);
	if (ret)
		return ret;
	if (!mapping || !mapping->watched)
		return start_stepping(thread, SIGSEGV);

	/* Another thread may have disarmed it since, but doing that again does no harm. */
	ret = disarm_exec_trap(stepper, thread, mapping);
	if (ret || thread->following)
		return ret ?: resume(thread, 0);
	memcpy(thread->tracker.regs, regs, sizeof(regs));
	return before_next_insn(stepper, thread, true);
}

static int on_exec(struct stepper *stepper, struct thread *thread)
{
	pid_t tid = thread->tid;
	unsigned long former = tid;
	int ret;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &former);
	if ((pid_t)former != tid)
		thread_drop(stepper, former);
	thread_put_mm(thread);
	/* The next stop ends the system call, at the program's first instruction. */
	*thread = (struct thread){ .tid = tid, .pid = tid, .tracker.next.insn.kind = INSN_SYSCALL };
	ret = tracee_registers(tid, thread->tracker.regs);
	if (ret == -ENOEXEC) {
		stepper->run->compat_programs++;
		ptrace(PTRACE_DETACH, tid, 0, 0);
		thread_drop(stepper, tid);
		return 0;
	}
	thread->mm = tracee_mm_new(stepper);
	if (!thread->mm || shadow_start(&thread->tracker.stack, SHADOW_ROOT))
		return -ENOMEM;
	thread->mm->pool.pointer_mask = host_tracee_pointer_mask(tid);
	thread->tracker.pool = &thread->mm->pool;
	thread->following = true;
	return ret ?: resume(thread, 0);
}

static int on_first_stop(struct stepper *stepper, struct thread *thread)
{
	u64 parent_sp = thread->tracker.regs[stepper->arch->sp];
	int ret = tracee_registers(thread->tid, thread->tracker.regs);

	thread->is_new = false;
	if (!ret && thread->tracker.regs[stepper->arch->sp] != parent_sp) {
		shadow_end(&thread->mm->pool, &thread->tracker.stack);
		ret = shadow_start(&thread->tracker.stack, SHADOW_ROOT);
	}
	return ret ?: before_next_insn(stepper, thread, false);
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
		child->mm = tracee_mm_new(stepper);
		if (!child->mm || exec_trap_copy(&child->mm->trap, &parent->mm->trap))
			return -ENOMEM;
		child->mm->pool.pointer_mask = parent->mm->pool.pointer_mask;
	} else {
		child->mm = parent->mm;
		child->mm->users++;
	}
	child->tracker.pool = &child->mm->pool;
	if (shadow_copy(&child->tracker.stack, &parent->tracker.stack))
		return -ENOMEM;
	resume(parent, 0);
	return child->early_status ? on_first_stop(stepper, child) : 0;
}

static int on_stop(struct stepper *stepper, struct thread *thread, int status)
{
	int signal = WSTOPSIG(status), event = status >> 16;

	if (thread->segv_unblocked)
		tracee_block(thread->tid, SIGSEGV, true);
	if (thread->has_breakpoint)
		host_break_at(thread->tid, 0);
	thread->segv_unblocked = false;
	thread->has_breakpoint = false;

	if (event == PTRACE_EVENT_EXEC)
		return on_exec(stepper, thread);
	if (!thread->mm) {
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
	if (signal == SIGTRAP && !thread->runs_freely)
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
