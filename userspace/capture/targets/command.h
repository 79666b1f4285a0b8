/* SPDX-License-Identifier: GPL-2.0-only */
/* A command to record or to step: forked early, and held before its exec until all is ready. */
#ifndef CAPTURE_TARGETS_COMMAND_H
#define CAPTURE_TARGETS_COMMAND_H

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"

/**
 * struct command - a child process; there is none in a zeroed one
 * @pid: its id, until it has been reaped
 * @pidfd: after command_watch(), becomes readable when it ends
 * @go_pipe: the pipe on which it waits before its exec
 * @exec_error: the pipe that carries the errno of a failed exec; -1 once that has been read
 * @status: as waitpid() gave it, or -1
 * @name: the program, for messages
 */
struct command {
	pid_t pid;
	int pidfd;
	int go_pipe[2];
	int exec_error;
	int status;
	char name[256];
};

/*
 * With @quiet_stdout its standard output goes to our standard error. It gets the signal mask @mask,
 * or with NULL the caller's.
 */
int command_fork(struct command *command, const char *const *argv, bool quiet_stdout,
		 const sigset_t *mask, struct tracedec_error *err);

/* For a caller that does not wait for it by other means, and so will call command_end(). */
int command_watch(struct command *command, struct tracedec_error *err);

/* command_release() lets the child exec. command_wait_exec() must follow, and gives the result. */
void command_release(struct command *command);
int command_wait_exec(struct command *command, struct tracedec_error *err);

/* Reaps it. One that still runs is asked to end, and its status stays -1. */
void command_end(struct command *command);

#endif
