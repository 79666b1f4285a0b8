// SPDX-License-Identifier: GPL-2.0-only
/* tracedec record */
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/capture.h"
#include "cli/commands.h"

#define EXIT_SIGNALLED 128 /* plus the signal, as a shell has it */
#define REUSED_HEAP (16 * MIB)

static const char usage[] =
	"usage: tracedec record [OPTION...] [-a | -p PID,... | -G CGROUP] [-- COMMAND...]\n\n"
	"Records samples, context switches and their stacks. Ctrl-C ends the recording.\n"
	"  -o, --output FILE      the trace (default: trace.tdc); - is standard output.\n"
	"                         An existing file is kept as FILE.old.\n"
	"      --keep SIZE        hold only the newest SIZE of data, in memory, and write it at the\n"
	"                         end; SIGUSR2 writes a numbered snapshot\n"
	"  -N, --no-buildid-cache do not keep copies of the sampled binaries for after a rebuild\n"
	"  -q, --quiet            print only warnings and errors\n" CAPTURE_HELP;

static const struct option options[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "no-buildid-cache", no_argument, NULL, 'N' },
	{ "output", required_argument, NULL, 'o' },
	{ "quiet", no_argument, NULL, 'q' },
	CAPTURE_OPTIONS,
	{},
};

struct request {
	struct cli_capture capture;
	const char *path;
	bool quiet;
	void (*cache_binaries)(struct tracedec_recorder *recorder);
};

/* For the handlers, which have no argument of their own. */
static struct tracedec_recorder *volatile running;
static volatile sig_atomic_t stop_early;

static void on_signal(int number)
{
	struct tracedec_recorder *recorder = running;

	if (number == SIGUSR2) {
		if (recorder)
			tracedec_recorder_snapshot(recorder);
	} else if (recorder) {
		tracedec_recorder_stop(recorder);
	} else {
		stop_early = true;
	}
}

static void handle_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART }, hangup;

	/* A shell makes background jobs ignore this signal, but scripts end a recording with it. */
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	/* If it is ignored, the command's status is thrown away. */
	signal(SIGCHLD, SIG_DFL);
}

static void notify(const char *code, const char *message, void *arg)
{
	const bool *quiet = arg;

	if (strcmp(code, "backend-limits") && strcmp(code, "snapshot"))
		cli_warn("%s", message);
	else if (!*quiet)
		cli_note("%s", message);
}

static void print_summary(const struct tracedec_record_summary *summary, const char *path)
{
	bool large = summary->bytes >= MIB;
	char idle[48] = "";

	if (summary->idle)
		snprintf(idle, sizeof(idle), " (and %" PRIu64 " idle)", summary->idle);
	cli_note("%" PRIu64 " samples%s, %" PRIu64 " lost, %.1f %s in %s, back end %s, event %s",
		 summary->samples, idle, summary->lost,
		 (double)summary->bytes / (large ? MIB : KIB), large ? "MiB" : "KiB",
		 strcmp(path, "-") ? path : "standard output", summary->backend, summary->event);
}

static int exit_status(s64 status)
{
	if (status < 0)
		return EXIT_SUCCESS;
	return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

/* The kernel's BTF is parsed twice, and faulting in fresh memory is most of what that costs. */
static int open_recorder(const char *path, const struct tracedec_record_opts *opts,
			 struct tracedec_recorder **recorder, struct tracedec_error *err)
{
	int ret;

	mallopt(M_MMAP_THRESHOLD, REUSED_HEAP);
	mallopt(M_TRIM_THRESHOLD, 2 * REUSED_HEAP);
	ret = tracedec_recorder_open(path, opts, recorder, err);
	malloc_trim(0);
	return ret;
}

static int record(const struct request *request)
{
	struct tracedec_recorder *recorder;
	struct tracedec_error err;
	int status;

	handle_signals();
	if (open_recorder(request->path, &request->capture.opts, &recorder, &err))
		return cli_error("%s", err.message);
	running = recorder;
	if (stop_early)
		tracedec_recorder_stop(recorder);
	if (tracedec_recorder_run(recorder, &err)) {
		status = cli_error("%s", err.message);
	} else {
		if (request->cache_binaries)
			request->cache_binaries(recorder);
		if (!request->quiet)
			print_summary(tracedec_recorder_summary(recorder), request->path);
		status = exit_status(tracedec_recorder_summary(recorder)->command_status);
	}
	running = NULL;
	tracedec_recorder_close(recorder);
	return status;
}

static int take_option(void *arg, int opt)
{
	struct request *request = arg;

	if (opt == 'o')
		request->path = optarg;
	else if (opt == 'N')
		request->cache_binaries = NULL;
	else if (opt == 'q')
		request->quiet = true;
	else
		return cli_capture_option(&request->capture, opt);
	return 0;
}

int cli_record(int argc, char **argv, void (*cache_binaries)(struct tracedec_recorder *recorder))
{
	static const struct cli_syntax syntax = { usage, "+:hNo:q" CAPTURE_LETTERS, options,
						  take_option };
	struct request request = {
		.capture.opts = { .notify = notify, .notify_arg = &request.quiet },
		.path = "trace.tdc",
		.cache_binaries = cache_binaries,
	};
	int status = cli_read_options(&syntax, argc, argv, &request);

	cli_capture_operands(&request.capture, argc, argv);
	status = status ?: record(&request);
	cli_capture_free(&request.capture);
	return status;
}
