// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/targets/command.h"

#define OWN_END_NS (100 * NSEC_PER_MSEC) /* a Ctrl-C has reached the command too */
#define TERMINATE_NS (5 * NSEC_PER_SEC) /* a runtime may write its JIT map as it exits */
#define EXIT_NOT_RUN 127

/* The caller may have threads, so nothing here takes a lock. */
static _Noreturn void run_child(int go_pipe, int exec_error, const char *const *argv,
				bool quiet_stdout, const sigset_t *mask)
{
	struct sigaction action;
	int error;
	char go;

	for (int number = 1; number < NSIG; number++) {
		if (!sigaction(number, NULL, &action) && action.sa_handler != SIG_IGN)
			signal(number, SIG_DFL);
	}
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (quiet_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (TEMP_FAILURE_RETRY(read(go_pipe, &go, 1)) == 1 && go) {
		execvp(argv[0], (char *const *)argv);
		error = errno;
		TEMP_FAILURE_RETRY(write(exec_error, &error, sizeof(error)));
	}
	_exit(EXIT_NOT_RUN);
}

static void close_pipe(const int ends[2])
{
	close(ends[0]);
	close(ends[1]);
}

/* Pipes, not a socket pair: a small kernel may have no sockets. */
int command_fork(struct command *command, const char *const *argv, bool quiet_stdout,
		 const sigset_t *mask, struct tracedec_error *err)
{
	sigset_t all, ours;
	int go_pipe[2], exec_error[2], ret = 0;
	pid_t pid;

	if (pipe2(go_pipe, O_CLOEXEC))
		return fail_errno(err, "cannot run %s: %m", argv[0]);
	if (pipe2(exec_error, O_CLOEXEC)) {
		ret = fail_errno(err, "cannot run %s: %m", argv[0]);
		close_pipe(go_pipe);
		return ret;
	}

	/* Our handlers must not run in the child. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &ours);
	pid = fork();
	if (!pid) {
		close(go_pipe[1]);
		run_child(go_pipe[0], exec_error[1], argv, quiet_stdout, mask ?: &ours);
	}
	if (pid < 0)
		ret = fail_errno(err, "cannot make a process for %s: %m", argv[0]);
	pthread_sigmask(SIG_SETMASK, &ours, NULL);
	close(exec_error[1]);
	if (ret) {
		close(exec_error[0]);
		close_pipe(go_pipe);
		return ret;
	}

	*command = (struct command){ .pid = pid,
				     .pidfd = -1,
				     .go_pipe = { go_pipe[0], go_pipe[1] },
				     .exec_error = exec_error[0],
				     .status = -1 };
	snprintf(command->name, sizeof(command->name), "%s", argv[0]);
	return 0;
}

int command_watch(struct command *command, struct tracedec_error *err)
{
	command->pidfd = syscall(SYS_pidfd_open, command->pid, 0);
	if (command->pidfd < 0)
		return fail_errno(err, "cannot watch %s: %m; pidfd_open() needs Linux 5.3",
				  command->name);
	return 0;
}

/* We hold the reading end too, so this raises no SIGPIPE if the child has been killed. */
static void send_go(const struct command *command, char go)
{
	TEMP_FAILURE_RETRY(write(command->go_pipe[1], &go, 1));
}

static void close_pipes(struct command *command)
{
	close_pipe(command->go_pipe);
	close(command->exec_error);
	command->exec_error = -1;
}

void command_release(struct command *command)
{
	send_go(command, true);
}

int command_wait_exec(struct command *command, struct tracedec_error *err)
{
	int error = 0;

	TEMP_FAILURE_RETRY(read(command->exec_error, &error, sizeof(error)));
	close_pipes(command);
	if (error == ENOENT)
		return fail(
			err, -error,
			"cannot run %s: no such program, or its interpreter is missing; check its "
			"name and PATH",
			command->name);
	if (error)
		return fail(err, -error, "cannot run %s: %m; check that it is an executable file",
			    command->name);
	return 0;
}

static bool ends_within(const struct command *command, u64 ns)
{
	struct pollfd ended = { .fd = command->pidfd, .events = POLLIN };

	for (u64 now = clock_now(), end = now + ns; now < end; now = clock_now()) {
		if (poll(&ended, 1, (end - now) / NSEC_PER_MSEC + 1) > 0)
			return true;
	}
	return false;
}

void command_end(struct command *command)
{
	if (!command->pid)
		return;
	if (command->exec_error >= 0) {
		send_go(command, false);
		close_pipes(command);
		TEMP_FAILURE_RETRY(waitpid(command->pid, NULL, 0));
	} else if (ends_within(command, OWN_END_NS)) {
		TEMP_FAILURE_RETRY(waitpid(command->pid, &command->status, 0));
	} else {
		syscall(SYS_pidfd_send_signal, command->pidfd, SIGTERM, NULL, 0);
		if (ends_within(command, TERMINATE_NS))
			TEMP_FAILURE_RETRY(waitpid(command->pid, NULL, 0));
	}
	if (command->pidfd >= 0)
		close(command->pidfd);
	command->pid = 0;
}
