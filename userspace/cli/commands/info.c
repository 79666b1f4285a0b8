// SPDX-License-Identifier: GPL-2.0-only
/* tracedec info */
#include <string.h>
#include <sys/stat.h>
#include <tracedec/info.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/input.h"

enum {
	OPT_JSON = OPT_COMMAND,
};

static const char usage[] =
	"usage: tracedec info [FILE] [--json] [OPTION...]\n\n"
	"Says where and how a trace was made, what it holds, and which binaries it needs.\n"
	"      --json             write JSON\n" INPUT_HELP;

static const struct option options[] = {
	{ "json", no_argument, NULL, OPT_JSON },
	{ "help", no_argument, NULL, 'h' },
	INPUT_OPTIONS,
	{},
};

struct request {
	struct cli_input input;
	struct tracedec_info_opts opts;
};

static int take_option(void *arg, int opt)
{
	struct request *request = arg;

	if (opt != OPT_JSON)
		return cli_input_option(&request->input, opt);
	request->opts.flags |= TRACEDEC_INFO_JSON;
	return 0;
}

static int run_info(struct cli_input *input, struct tracedec_info_opts *opts)
{
	bool standard = !strcmp(input->path, "-");
	struct tracedec_error err;
	struct stat st;

	if (cli_input_open(input, 0))
		return EXIT_UNUSABLE;
	opts->name = standard ? NULL : input->path;
	if (!(standard ? fstat(STDIN_FILENO, &st) : stat(input->path, &st)) && S_ISREG(st.st_mode))
		opts->bytes = st.st_size;
	for (const char **path = input->more_paths; path && *path; path++)
		opts->bytes += stat(*path, &st) ? 0 : st.st_size;
	return tracedec_info(input->session, opts, stdout, &err) ? cli_fail(&err) : 0;
}

int cmd_info(int argc, char **argv)
{
	static const struct cli_syntax syntax = { usage, ":h" INPUT_LETTERS, options, take_option };
	struct request request = { .opts.size = sizeof(request.opts) };
	int status = cli_read_options(&syntax, argc, argv, &request);

	status = status ?: cli_input_operands(&request.input, argc, argv);
	status = status ?: run_info(&request.input, &request.opts);
	cli_input_close(&request.input);
	return status;
}
