// SPDX-License-Identifier: GPL-2.0-only
/* ptrace requests on single threads. */
#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/targets/command.h"
#include "validate/step/stepper.h"
#include "validate/step/tracee.h"

#define OPTIONS                                                                               \
	(PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | \
	 PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)

static int transfer(int request, pid_t tid, struct user_regs_struct *raw)
{
	struct iovec vector = { raw, sizeof(*raw) };

	if (ptrace(request, tid, NT_PRSTATUS, &vector))
		return -ESRCH;
	return vector.iov_len == sizeof(*raw) ? 0 : -ENOEXEC;
}

bool tracee_clear_trap_flag(pid_t tid)
{
	struct user_regs_struct raw;

	return !transfer(PTRACE_GETREGSET, tid, &raw) && host_clear_trap_flag(&raw) &&
	       !transfer(PTRACE_SETREGSET, tid, &raw);
}

int tracee_registers(pid_t tid, u64 *regs)
{
	struct user_regs_struct raw;
	int ret = transfer(PTRACE_GETREGSET, tid, &raw);

	if (!ret)
		host_number_registers(&raw, regs);
	return ret;
}

size_t step_read(u32 tid, u64 address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };

	return max(process_vm_readv(tid, &local, 1, &remote, 1, 0), 0);
}

bool tracee_may_remap(pid_t tid, bool entered)
{
	struct user_regs_struct raw;

	if (transfer(PTRACE_GETREGSET, tid, &raw))
		return false;
	switch (host_syscall_number(&raw, entered)) {
	case SYS_mmap:
	case SYS_munmap:
	case SYS_mremap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		return true;
	default:
		return false;
	}
}

ssize_t tracee_find_syscall(const u8 *code, size_t size)
{
	const u8 *found = memmem(code, size, host_syscall_insn.bytes, host_syscall_insn.size);

	return found ? found - code : -1;
}

/* __WNOTHREAD leaves the children of the program's other threads alone. */
static int wait_any(struct tracee_event *event, int flags)
{
	event->tid = TEMP_FAILURE_RETRY(waitpid(-1, &event->status, __WALL | __WNOTHREAD | flags));
	return event->tid <= 0 ? -ECHILD : 0;
}

static struct tracee_event take(struct tracee_queue *queue, size_t index)
{
	struct tracee_event *slot = &queue->events.items[index], event = *slot;

	memmove(slot, slot + 1, (--queue->events.count - index) * sizeof(*slot));
	return event;
}

/* The kernel always reports the same thread first, so one that spins would starve the others. */
int tracee_wait(struct tracee_queue *queue, bool several, struct tracee_event *event)
{
	if (queue->events.count) {
		*event = take(queue, 0);
		return 0;
	}
	if (wait_any(event, 0))
		return -ECHILD;
	while (several && array_reserve(&queue->events, queue->events.count + 1) &&
	       !wait_any(&queue->events.items[queue->events.count], WNOHANG))
		queue->events.count++;
	return 0;
}

/* Waiting for @tid alone could hang: a dead leader is reported only after its threads. */
ssize_t tracee_await(struct tracee_queue *queue, pid_t tid)
{
	for (size_t index = 0;; index++) {
		if (index == queue->events.count) {
			if (!array_reserve(&queue->events, index + 1))
				return -ENOMEM;
			if (wait_any(&queue->events.items[index], 0))
				return -ESRCH;
			queue->events.count++;
		}
		if (queue->events.items[index].tid == tid)
			return index;
	}
}

bool tracee_block(pid_t tid, int signal, bool blocked)
{
	u64 mask = 0, bit = BIT(signal - 1);

	ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask);
	if (!!(mask & bit) != blocked)
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &(u64){ mask ^ bit });
	return mask & bit;
}

/* Steps one instruction with all signals blocked. Only SIGSTOP gets through; it is sent again. */
static int step_alone(struct tracee_queue *queue, pid_t tid)
{
	bool stopped = false;
	int status;

	do {
		ssize_t index;

		ptrace(PTRACE_SINGLESTEP, tid, 0, 0);
		index = tracee_await(queue, tid);
		if (index < 0)
			return index;
		status = queue->events.items[index].status;
		if (!WIFSTOPPED(status) || status >> 16 == PTRACE_EVENT_EXEC)
			return -ESRCH;
		take(queue, index);
		stopped |= WSTOPSIG(status) == SIGSTOP;
	} while (status >> 16 || WSTOPSIG(status) == SIGSTOP);
	if (stopped)
		kill(tid, SIGSTOP);
	return WSTOPSIG(status) == SIGTRAP ? 0 : -EPERM;
}

int tracee_mprotect(struct tracee_queue *queue, pid_t tid, u64 insn_address, u64 start, u64 size,
		    int protection)
{
	u64 mask, all = ~BIT(SIGTRAP - 1), regs[MAX_REGS];
	struct user_regs_struct saved, call;
	int ret;

	if (transfer(PTRACE_GETREGSET, tid, &saved) ||
	    ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask))
		return -ESRCH;
	call = saved;
	host_prepare_syscall(&call, insn_address, SYS_mprotect, (u64[]){ start, size, protection });
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(all), &all);
	ret = transfer(PTRACE_SETREGSET, tid, &call) ?:
		      step_alone(queue, tid)	     ?:
						       tracee_registers(tid, regs);
	if (ret == -ESRCH)
		return ret;
	transfer(PTRACE_SETREGSET, tid, &saved);
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
	return ret ?: regs[arch_of_host()->syscall_result] ? -EPERM : 0;
}

int tracee_cross_exclusive(struct tracee_queue *queue, pid_t tid, u64 pc)
{
	u64 exits[MAX_EXCLUSIVE_BYTES], saved[MAX_EXCLUSIVE_BYTES];
	u8 code[MAX_EXCLUSIVE_BYTES];
	size_t count =
		host_exclusive_exits(code, step_read(tid, pc, code, sizeof(code)), pc, exits);
	ssize_t index;

	if (!count)
		return 0;
	for (size_t i = 0; i < count; i++) {
		saved[i] = ptrace(PTRACE_PEEKTEXT, tid, exits[i], 0);
		ptrace(PTRACE_POKETEXT, tid, exits[i], host_insert_breakpoint(saved[i]));
	}
	ptrace(PTRACE_CONT, tid, 0, 0);
	index = tracee_await(queue, tid);
	while (count--)
		ptrace(PTRACE_POKETEXT, tid, exits[count], saved[count]);
	return index == -ENOMEM ? -ENOMEM : 1;
}

static int await_exec(struct tracee_queue *queue, pid_t pid)
{
	for (;;) {
		ssize_t index = tracee_await(queue, pid);
		int status;

		if (index < 0)
			return index;
		status = queue->events.items[index].status;
		if (status >> 16 == PTRACE_EVENT_EXEC)
			return 0;
		take(queue, index);
		if (!WIFSTOPPED(status))
			return -ESRCH;
		ptrace(PTRACE_CONT, pid, 0, status >> 16 ? 0 : WSTOPSIG(status));
	}
}

pid_t tracee_launch(struct tracee_queue *queue, char *const *argv, bool quiet, const sigset_t *mask,
		    struct tracedec_error *err)
{
	struct command command;
	int ret = command_fork(&command, (const char *const *)argv, quiet, mask, err), waited;

	if (ret)
		return ret;
	if (ptrace(PTRACE_SEIZE, command.pid, 0, OPTIONS)) {
		ret = fail_errno(
			err,
			"cannot trace %s: %m; stepping needs ptrace, which a debugger, a seccomp filter or kernel.yama.ptrace_scope may deny",
			argv[0]);
		command_end(&command);
		return ret;
	}
	command_release(&command);
	waited = await_exec(queue, command.pid);
	if (waited == -ENOMEM) {
		kill(command.pid, SIGKILL);
		waitpid(command.pid, NULL, __WALL);
	}
	ret = command_wait_exec(&command, err);
	if (ret || !waited)
		return ret ?: command.pid;
	if (waited == -ENOMEM)
		return fail_memory(err);
	return fail(err, -EINTR, "cannot run %s: a signal ended it before it began", argv[0]);
}
