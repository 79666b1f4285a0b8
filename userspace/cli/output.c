// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/message.h"
#include "cli/output.h"

/* Each stream is opened for the wrong direction and with O_CLOEXEC, so it still acts as closed. */
void cli_hold_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
	}
}

/* Empties the file on first use, so that a command that fails before then destroys nothing. */
static bool begin_writing(struct cli_output *output)
{
	if (output->written)
		return true;
	output->written = true;
	return !ftruncate(output->fd, 0) || errno == EINVAL; /* a pipe or a device */
}

static ssize_t write_all(void *cookie, const char *data, size_t size)
{
	struct cli_output *output = cookie;
	size_t done = 0;

	if (!begin_writing(output))
		return 0;
	while (done < size) {
		ssize_t step = write(output->fd, data + done, size - done);

		if (step >= 0)
			done += step;
		else if (errno != EINTR)
			break;
	}
	return (ssize_t)done;
}

static bool is_input(const struct stat *ours, const char *input)
{
	struct stat theirs;

	if (!S_ISREG(ours->st_mode))
		return false;
	if (strcmp(input, "-") ? stat(input, &theirs) : fstat(STDIN_FILENO, &theirs))
		return false;
	return ours->st_dev == theirs.st_dev && ours->st_ino == theirs.st_ino;
}

static int refuse_input(const char *path)
{
	return cli_error("%s is the trace being read; give -o another name", path);
}

int cli_output_check(const char *path, const char *input)
{
	struct stat st;

	return path && !stat(path, &st) && is_input(&st, input) ? refuse_input(path) : 0;
}

bool cli_has_suffix(const char *path, const char *suffix)
{
	return path && strlen(path) > strlen(suffix) &&
	       !strcmp(path + strlen(path) - strlen(suffix), suffix);
}

int cli_output_open(struct cli_output *output, const char *path, const char *input)
{
	struct stat st;

	*output = (struct cli_output){ .stream = stdout, .path = path, .fd = -1 };
	if (!path || !strcmp(path, "-"))
		return 0;
	output->fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
	output->created = output->fd >= 0;
	if (!output->created && errno == EEXIST)
		output->fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT, 0666);
	if (output->fd < 0)
		return cli_error("cannot write %s: %m; give -o another name", path);
	/* The file that was opened is checked, and not the name, which may lead to another by now. */
	if (!fstat(output->fd, &st) && is_input(&st, input)) {
		close(output->fd);
		output->fd = -1;
		return refuse_input(path);
	}
	output->stream = fopencookie(output, "w", (cookie_io_functions_t){ .write = write_all });
	return output->stream ? 0 : cli_output_close(output, cli_error("out of memory"));
}

static int write_failed(const char *name, int status)
{
	/* A command that failed has printed its error, and a closed pipe needs no message. */
	if (status != EXIT_UNUSABLE && errno != EPIPE)
		cli_note("cannot write %s: %m", name);
	return EXIT_UNUSABLE;
}

int cli_output_close(struct cli_output *output, int status)
{
	if (output->fd < 0)
		return status;
	if (output->stream) {
		bool failed = ferror(output->stream);

		if (fclose(output->stream) || failed || (!status && !begin_writing(output)))
			status = write_failed(output->path, status);
	}
	if (close(output->fd))
		status = write_failed(output->path, status);
	if (status == EXIT_UNUSABLE && output->created)
		unlink(output->path);
	return status;
}

int cli_finish_stdout(int status)
{
	if (fflush(stdout) || ferror(stdout))
		return write_failed("to standard output", status);
	return status;
}

u32 cli_terminal_width(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

bool cli_wants_color(void)
{
	const char *opt_out = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(opt_out && *opt_out) && term && strcmp(term, "dumb");
}
