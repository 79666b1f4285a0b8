/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The stepper's use of ptrace on single threads.
 *
 * A tracee can be killed at any moment, which makes every request fail. Its death is reported by
 * tracee_wait() in due course, so callers give up on the thread quietly.
 */
#ifndef VALIDATE_STEP_TRACEE_H
#define VALIDATE_STEP_TRACEE_H

#include <signal.h>
#include <sys/types.h>

#include "arch/host.h"
#include "base/array.h"
#include "base/error.h"

struct tracee_event {
	pid_t tid;
	int status;
};

/* Events that came while another thread was waited for, oldest first. */
struct tracee_queue {
	ARRAY(struct tracee_event) events;
};

/* Starts a command, traced, and queues the event of its exec. Returns its PID. */
pid_t tracee_launch(struct tracee_queue *queue, char *const *argv, bool quiet, const sigset_t *mask,
		    struct tracedec_error *err);

/* Takes the next event of any thread, in turn if there are @several. -ECHILD when none is left. */
int tracee_wait(struct tracee_queue *queue, bool several, struct tracee_event *event);

/* Waits until the queue has an event of @tid. Returns its index. */
ssize_t tracee_await(struct tracee_queue *queue, pid_t tid);

/* Registers by DWARF number. -ENOEXEC in a 32-bit task. */
int tracee_registers(pid_t tid, u64 *regs);

/* If a thread that ran free got SIGTRAP because its single-step flag was left set, clears it. */
bool tracee_clear_trap_flag(pid_t tid);

/* May the system call that a thread has @entered, or is about to make, change its mappings? */
bool tracee_may_remap(pid_t tid, bool entered);

/* Where @code holds a system call instruction, or -1. */
ssize_t tracee_find_syscall(const u8 *code, size_t size);

/*
 * Makes a thread call mprotect() through the instruction at @insn_address. It must not be stopped in or
 * just after a system call, whose restart and saved signal mask would be lost.
 */
int tracee_mprotect(struct tracee_queue *queue, pid_t tid, u64 insn_address, u64 start, u64 size,
		    int protection);

/* Blocks or unblocks a signal. Returns whether it was blocked. */
bool tracee_block(pid_t tid, int signal, bool blocked);

/* Runs a thread from an exclusive load to just past its store. Returns 1 with the stop queued. */
int tracee_cross_exclusive(struct tracee_queue *queue, pid_t tid, u64 pc);

#endif
