// SPDX-License-Identifier: GPL-2.0-only
/* tracedec list */
#include <tracedec/list.h>

#include "cli/commands.h"
#include "cli/options.h"

static const char usage[] =
	"usage: tracedec list [PATTERN] [OPTION...]\n\n"
	"Shows the events that \"record -e\" takes, and the fields that --value takes.\n"
	"PATTERN is a part of a name, a shell pattern such as 'sched:*', or one of these:\n"
	"  kprobe:PATTERN         functions of the kernel\n"
	"  uprobe:FILE[:PATTERN]  functions of a program or library, such as libc\n"
	"  usdt:FILE[:PATTERN]    its USDT probes\n"
	"  ./FILE                 both\n\n"
	"  -p, --pid PID          look for FILE as this process sees it\n"
	"      --json             write JSON\n";

static const struct option options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "json", no_argument, NULL, OPT_COMMAND },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static int take_option(void *arg, int opt)
{
	struct tracedec_list_opts *opts = arg;
	u64 pid = 0;
	int status;

	if (opt != 'p') {
		opts->flags |= TRACEDEC_LIST_JSON;
		return 0;
	}
	status = cli_parse_number("-p", optarg, 1, INT32_MAX, &pid);
	opts->pid = pid;
	return status;
}

int cmd_list(int argc, char **argv)
{
	static const struct cli_syntax syntax = { usage, ":hp:", options, take_option };
	struct tracedec_list_opts opts = { .size = sizeof(opts) };
	int status = cli_read_options(&syntax, argc, argv, &opts);
	struct tracedec_error err;

	if (status)
		return status;
	if (argc - optind > 1)
		return cli_error(
			"list takes one pattern; quote it, so that the shell leaves it alone");
	opts.pattern = argv[optind];
	return tracedec_list_events(&opts, stdout, &err) ? cli_fail(&err) : 0;
}
