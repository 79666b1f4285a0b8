// SPDX-License-Identifier: GPL-2.0-only
/* tracedec pack */
#include <stdio.h>
#include <tracedec/pack.h>

#include "cli/commands.h"
#include "cli/input.h"

enum {
	OPT_NO_MEMORY = OPT_COMMAND,
};

static const char usage[] =
	"usage: tracedec pack [FILE] -o FILE [--no-memory] [OPTION...]\n\n"
	"Writes one file that decodes anywhere: the trace, and what it needs from each binary.\n"
	"  -o, --output FILE      write here; - is standard output\n"
	"      --no-memory        keep the unwound stacks, and leave out stack bytes, registers,\n"
	"                         binaries and the command's arguments\n" INPUT_HELP;

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "no-memory", no_argument, NULL, OPT_NO_MEMORY },
	{ "help", no_argument, NULL, 'h' },
	INPUT_OPTIONS,
	{},
};

struct request {
	struct cli_input input;
	const char *output;
	u32 flags;
};

static int take_option(void *arg, int opt)
{
	struct request *request = arg;

	if (opt == 'o')
		request->output = optarg;
	else if (opt == OPT_NO_MEMORY)
		request->flags |= TRACEDEC_PACK_NO_MEMORY;
	else
		return cli_input_option(&request->input, opt);
	return 0;
}

static void warn(const struct tracedec_health *health, void *arg)
{
	cli_warn("%s: %s", health->code, health->message);
}

static int run_pack(const struct request *request)
{
	const struct tracedec_pack_opts opts = { .size = sizeof(opts),
						 .flags = request->flags,
						 .open = &request->input.opts,
						 .warn = warn };
	struct tracedec_error err;

	if (!request->output)
		return cli_error("pack needs -o FILE, the name of the file to write");
	return tracedec_pack(request->input.path, request->output, &opts, &err) ? cli_fail(&err) :
										  0;
}

int cmd_pack(int argc, char **argv)
{
	static const struct cli_syntax syntax = { usage, ":ho:" INPUT_LETTERS, options,
						  take_option };
	struct request request = {};
	int status = cli_read_options(&syntax, argc, argv, &request);

	status = status ?: cli_input_operands(&request.input, argc, argv);
	status = status ?: run_pack(&request);
	cli_input_close(&request.input);
	return status;
}
