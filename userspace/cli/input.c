// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/heap.h"
#include "cli/input.h"
#include "cli/output.h"

#define DEFAULT_INPUT "trace.tdc"
#define MAX_JOBS 1024

static int set_path(struct cli_input *input, const char *path)
{
	cli_option_adds();
	if (input->path)
		return cli_append(&input->more_paths, path);
	input->path = path;
	return 0;
}

int cli_check_path(const char *option, const char *path, bool want_directory)
{
	struct stat st;

	if (stat(path, &st))
		return cli_error("cannot use %s %s: %m", option, path);
	if (S_ISDIR(st.st_mode) != want_directory)
		return cli_error("%s takes a %s, and %s is not one", option,
				 want_directory ? "directory" : "file", path);
	return 0;
}

int cli_parse_frames(const char *text, u64 *frames)
{
	static const char *const names[] = { "all", "language", "native", NULL };
	u32 choice = 0;
	int status = cli_parse_choice("--frames", text, names, &choice);

	*frames = choice;
	return status;
}

int cli_input_option(struct cli_input *input, int opt)
{
	struct tracedec_open_opts *opts = &input->opts;
	u64 jobs;

	switch (opt) {
	case 'i':
		return set_path(input, optarg);
	case 'j':
		if (cli_parse_number("-j", optarg, 1, MAX_JOBS, &jobs))
			return EXIT_UNUSABLE;
		opts->jobs = jobs;
		return 0;
	case OPT_FROM:
		opts->from_time = strchr(optarg, ':') ? optarg : NULL;
		if (opts->from_time)
			return 0;
		return cli_parse_duration("--from", optarg, &opts->from_ns);
	case OPT_TO:
		opts->to_time = strchr(optarg, ':') ? optarg : NULL;
		if (opts->to_time)
			return 0;
		if (cli_parse_duration("--to", optarg, &opts->to_ns))
			return EXIT_UNUSABLE;
		return opts->to_ns ? 0 : cli_error("--to 0 leaves nothing; give a later time");
	case OPT_PID:
		return cli_parse_pids("--pid", optarg, &input->pids, &opts->nr_pids);
	case OPT_TID:
		return cli_parse_pids("--tid", optarg, &input->tids, &opts->nr_tids);
	case OPT_CPU:
		return cli_parse_cpus("--cpu", optarg, &input->cpus, &opts->nr_cpus);
	case OPT_FOCUS:
		return cli_append(&input->focus, optarg);
	case OPT_IGNORE:
		return cli_append(&input->ignore, optarg);
	case OPT_COMM:
		return cli_append(&input->comms, optarg);
	case OPT_CGROUP:
		opts->cgroup = optarg;
		return 0;
	case OPT_EVENT:
		opts->event = optarg;
		return 0;
	case OPT_IDLE:
		opts->flags |= TRACEDEC_OPEN_IDLE;
		return 0;
	case OPT_INLINE:
		opts->flags |= TRACEDEC_OPEN_INLINE;
		return 0;
	case OPT_FRAMES:
		return cli_parse_frames(optarg, &opts->frames);
	case OPT_SYSROOT:
		return cli_check_path("--sysroot", optarg, true) ?:
			       cli_append(&input->sysroots, optarg);
	case OPT_VMLINUX:
		opts->vmlinux = optarg;
		return cli_check_path("--vmlinux", optarg, false);
	default:
		return EXIT_UNUSABLE;
	}
}

/* The files of a rotation are all open at once, and a day has more than the usual limit. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int cli_input_check_output(const struct cli_input *input, const char *path)
{
	for (const char **more = input->more_paths; more && *more; more++) {
		if (cli_output_check(path, *more))
			return EXIT_UNUSABLE;
	}
	return 0;
}

int cli_input_operands(struct cli_input *input, int argc, char **argv)
{
	for (int i = optind; i < argc; i++) {
		if (set_path(input, argv[i]))
			return EXIT_UNUSABLE;
	}
	if (!input->path)
		input->path = DEFAULT_INPUT;
	if (!strcmp(input->path, "-") && isatty(STDIN_FILENO))
		return cli_error("standard input is a terminal; pipe a trace in, or name a file");
	if (input->opts.to_ns && input->opts.from_ns >= input->opts.to_ns)
		return cli_error("--from must be earlier than --to");
	input->opts.size = sizeof(input->opts);
	input->opts.more_paths = input->more_paths;
	if (input->more_paths)
		allow_many_files();
	input->opts.pids = input->pids;
	input->opts.tids = input->tids;
	input->opts.cpus = input->cpus;
	input->opts.comms = input->comms;
	input->opts.sysroots = input->sysroots;
	input->opts.focus = input->focus;
	input->opts.ignore = input->ignore;
	return 0;
}

int cli_input_open(struct cli_input *input, u32 flags)
{
	struct tracedec_error err;

	heap_for_decoding();
	/* Waits are selected by their stacks too. */
	if (input->opts.focus || input->opts.ignore)
		flags |= TRACEDEC_OPEN_SPANS;
	input->opts.flags |= flags;
	if (!input->prints_while_decoding && tcgetpgrp(STDERR_FILENO) == getpgrp())
		input->opts.progress = cli_progress;
	return tracedec_open(input->path, &input->opts, &input->session, &err) ? cli_fail(&err) : 0;
}

int cli_input_warn(struct cli_input *input)
{
	const struct tracedec_status *status;
	struct tracedec_error err;

	if (tracedec_status(input->session, &status, &err))
		return cli_fail(&err);
	for (size_t i = 0; i < status->nr_health; i++)
		cli_warn("%s: %s", status->health[i]->code, status->health[i]->message);
	return 0;
}

void cli_input_close(struct cli_input *input)
{
	if (input->session)
		tracedec_close(input->session);
	free(input->more_paths);
	free(input->pids);
	free(input->tids);
	free(input->cpus);
	free(input->comms);
	free(input->sysroots);
	free(input->focus);
	free(input->ignore);
}
