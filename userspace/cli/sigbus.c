// SPDX-License-Identifier: GPL-2.0-only
/* The fault may come on any thread and under any lock, so nothing here allocates or uses stdio. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <tracedec/text.h>
#include <unistd.h>

#include "cli/sigbus.h"
#include "cli/message.h"
#include "cli/screen.h"

static bool read_line(int fd, char *line, size_t room)
{
	size_t size = 0;
	char byte;

	while (read(fd, &byte, 1) == 1) {
		if (byte == '\n') {
			line[size] = '\0';
			return true;
		}
		if (size < room - 1)
			line[size++] = byte;
	}
	return false;
}

/* The path of the file that is mapped at @address, within @line; or NULL. */
static char *file_at(uintptr_t address, char *line, size_t room)
{
	int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	char *path = NULL, *rest;

	if (fd < 0)
		return NULL;
	while (!path && read_line(fd, line, room)) {
		if (address >= strtoull(line, &rest, 16) && address < strtoull(rest + 1, NULL, 16))
			path = strchr(line, '/');
	}
	close(fd);
	return path;
}

static void write_stderr(const char *text)
{
	if (write(STDERR_FILENO, text, strlen(text)) < 0)
		_exit(EXIT_UNUSABLE);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	static bool taken;
	char line[PATH_MAX], *path = NULL;

	while (__atomic_exchange_n(&taken, true, __ATOMIC_RELAXED))
		pause();
	screen_abandon();
	if (info->si_code == BUS_ADRERR)
		path = file_at((uintptr_t)info->si_addr, line, sizeof(line));
	if (!path) {
		signal(number, SIG_DFL);
		raise(number);
		return;
	}
	tracedec_sanitize(path);
	write_stderr("tracedec: ");
	write_stderr(path);
	write_stderr(" was cut short while it was being read, or its disk failed, so the output is "
		     "incomplete; run this again once nothing writes to that file\n");
	_exit(EXIT_UNUSABLE);
}

void cli_catch_sigbus(void)
{
	const struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO };

	sigaction(SIGBUS, &action, NULL);
}
