// SPDX-License-Identifier: GPL-2.0-only
/* tracedec record */
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/capture.h"
#include "cli/commands.h"

#define REUSED_HEAP (16 * MIB)

enum {
	OPT_ROTATE = OPT_COMMAND,
	OPT_MAX_FILES,
};

static const char usage[] =
	"usage: tracedec record [OPTION...] [-a | -p PID,... | -G CGROUP] [-- COMMAND...]\n\n"
	"Records samples, context switches and their stacks. Ctrl-C ends the recording.\n"
	"  -o, --output FILE      the trace (default: trace.tdc); - is standard output.\n"
	"                         An existing file is kept as FILE.old.\n"
	"      --keep SIZE        hold only the newest SIZE of data, in memory, and write it at the\n"
	"                         end; SIGUSR2 writes a numbered snapshot\n"
	"      --rotate TIME      begin a new file this often: FILE.1, FILE.2, ...\n"
	"      --max-files N      and keep only the newest N of them\n"
	"  -N, --no-buildid-cache do not keep copies of the sampled binaries for after a rebuild\n"
	"  -q, --quiet            print only warnings and errors\n" CAPTURE_HELP;

static const struct option options[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "no-buildid-cache", no_argument, NULL, 'N' },
	{ "output", required_argument, NULL, 'o' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "rotate", required_argument, NULL, OPT_ROTATE },
	{ "max-files", required_argument, NULL, OPT_MAX_FILES },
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

static void notify(const char *code, const char *message, void *arg)
{
	const bool *quiet = arg;

	if (strcmp(code, "backend-limits") && strcmp(code, "snapshot"))
		cli_warn("%s", message);
	else if (!*quiet)
		cli_note("%s", message);
}

static void print_summary(const struct tracedec_record_summary *summary,
			  const struct request *request)
{
	const char *path = request->path;
	bool large = summary->bytes >= MIB;
	char idle[48] = "";

	if (summary->idle)
		snprintf(idle, sizeof(idle), " (and %" PRIu64 " idle)", summary->idle);
	cli_note("%" PRIu64 " samples%s, %" PRIu64 " lost, %.1f %s in %s%s, back end %s, event %s",
		 summary->samples, idle, summary->lost,
		 (double)summary->bytes / (large ? MIB : KIB), large ? "MiB" : "KiB",
		 strcmp(path, "-") ? path : "standard output",
		 request->capture.opts.rotate_ns ? ".*" : "", summary->backend, summary->event);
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

	cli_capture_handle_signals(on_signal);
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
			print_summary(tracedec_recorder_summary(recorder), request);
		status = cli_capture_exit_status(
			tracedec_recorder_summary(recorder)->command_status);
	}
	running = NULL;
	tracedec_recorder_close(recorder);
	return status;
}

static int take_option(void *arg, int opt)
{
	struct request *request = arg;
	struct tracedec_record_opts *opts = &request->capture.opts;

	if (opt == OPT_MAX_FILES)
		return cli_parse_number("--max-files", optarg, 1, UINT32_MAX, &opts->max_files);
	if (opt == OPT_ROTATE) {
		if (cli_parse_duration("--rotate", optarg, &opts->rotate_ns))
			return EXIT_UNUSABLE;
		return opts->rotate_ns ? 0 : cli_error("--rotate must be longer than 0");
	}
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
