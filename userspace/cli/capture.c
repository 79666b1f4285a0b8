// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "cli/capture.h"

/* Zero would mean the default to the library. */
static int parse_size(const char *option, const char *text, u64 most, u64 *bytes)
{
	int status = cli_parse_size(option, text, bytes);

	if (!status && (!*bytes || *bytes > most))
		return cli_error("%s: \"%s\" is too %s; give a size such as 256K or 64M", option,
				 text, *bytes ? "large" : "small");
	return status;
}

static int parse_stack_size(struct tracedec_record_opts *opts, const char *option, const char *text)
{
	u64 bytes = 0;
	int status = parse_size(option, text, UINT32_MAX, &bytes);

	opts->stack_size = bytes;
	return status;
}

static int parse_call_graph(struct tracedec_record_opts *opts, const char *text)
{
	static const char *const modes[] = { "dwarf", "fp", NULL };
	u32 fp = 0;
	int status;

	opts->flags &= ~TRACEDEC_RECORD_NO_SNAPSHOT;
	/* As perf spells --stack-size. */
	if (!strncmp(text, "dwarf,", strlen("dwarf,")))
		return parse_stack_size(opts, "--call-graph", text + strlen("dwarf,"));
	status = cli_parse_choice("--call-graph", text, modes, &fp);
	if (fp)
		opts->flags |= TRACEDEC_RECORD_NO_SNAPSHOT;
	return status;
}

static int parse_wait_stacks(struct tracedec_record_opts *opts, const char *text)
{
	u64 count = TRACEDEC_WAIT_STACKS_ALL;
	int status = 0;

	if (strcmp(text, "all"))
		status = cli_parse_number("--wait-stacks", text, 0, INT32_MAX, &count);
	opts->wait_stacks = count;
	opts->flags &= ~TRACEDEC_RECORD_NO_WAIT_STACKS;
	if (!count)
		opts->flags |= TRACEDEC_RECORD_NO_WAIT_STACKS;
	return status;
}

int cli_capture_option(struct cli_capture *capture, int opt)
{
	static const char *const backends[] = { "auto", "kmod", "bpf", "perf", NULL };
	struct tracedec_record_opts *opts = &capture->opts;
	u64 number = 0;
	u32 choice;
	int status;

	switch (opt) {
	case 'a':
		opts->flags |= TRACEDEC_RECORD_SYSTEM;
		return 0;
	case 'p':
		return cli_parse_pids("-p", optarg, &capture->pids, &opts->nr_pids);
	case 'C':
		return cli_parse_cpus("-C", optarg, &capture->cpus, &opts->nr_cpus);
	case 'G':
		if (opts->cgroup)
			return cli_error("-G is given twice; name one cgroup that holds both");
		opts->cgroup = optarg;
		return 0;
	case 'F':
		status = cli_parse_number("-F", optarg, 1, UINT32_MAX, &number);
		opts->frequency = number;
		return status;
	case 'c':
		return cli_parse_number("-c", optarg, 1, INT64_MAX, &opts->period);
	case 'e':
		if (opts->event)
			return cli_error("-e is given twice; a recording has one event");
		opts->event = optarg;
		return 0;
	case 'd':
		status = cli_parse_duration("-d", optarg, &opts->duration_ns);
		if (!status && !opts->duration_ns)
			return cli_error("-d: \"%s\" is no time at all; give one such as 10s",
					 optarg);
		return status;
	case 'm':
		return parse_size("-m", optarg, UINT64_MAX, &opts->ring_size);
	case 'g':
		return 0;
	case OPT_BACKEND:
		opts->backend = optarg;
		return cli_parse_choice("--backend", optarg, backends, &choice);
	case OPT_CALL_GRAPH:
		return parse_call_graph(opts, optarg);
	case OPT_STACK_SIZE:
		return parse_stack_size(opts, "--stack-size", optarg);
	case OPT_KERNEL_STACKS:
		opts->flags |= TRACEDEC_RECORD_KERNEL_STACKS;
		return 0;
	case OPT_NO_SCHED:
		opts->flags |= TRACEDEC_RECORD_NO_SCHED;
		return 0;
	case OPT_NO_RUNTIMES:
		opts->flags |= TRACEDEC_RECORD_NO_RUNTIMES;
		return 0;
	case OPT_WAIT_STACKS:
		return parse_wait_stacks(opts, optarg);
	case OPT_KEEP:
		return parse_size("--keep", optarg, UINT64_MAX, &opts->keep);
	default:
		return EXIT_UNUSABLE;
	}
}

void cli_capture_operands(struct cli_capture *capture, int argc, char **argv)
{
	capture->opts.size = sizeof(capture->opts);
	capture->opts.pids = capture->pids;
	capture->opts.cpus = capture->cpus;
	if (optind < argc)
		capture->opts.command = (const char *const *)argv + optind;
}

void cli_capture_free(struct cli_capture *capture)
{
	free(capture->pids);
	free(capture->cpus);
}
