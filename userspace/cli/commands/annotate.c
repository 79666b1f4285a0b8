// SPDX-License-Identifier: GPL-2.0-only
/* tracedec annotate */
#include <tracedec/annotate.h>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/table_options.h"
#include "cli/weight_options.h"

enum {
	OPT_FUNCTION = OPT_COMMAND,
	OPT_MODULE,
	OPT_ASM,
	OPT_SOURCE_DIR,
};

static const char usage[] =
	"usage: tracedec annotate [FILE] --function NAME [OPTION...]\n\n"
	"Shows where in a function the time went.\n"
	"      --function NAME    the function, which may be an inlined one\n"
	"      --module NAME      its module, if several have a function of that name\n"
	"      --asm              show the instructions too\n"
	"      --source-dir DIR   look for source files under DIR first\n"
	"      --time KIND        cpu (the default), blocked, runnable or wall\n"
	"      --weight WHAT      as in report\n"
	"      --all              show all of a long function, and cut no line\n"
	"      --json             write JSON, which has the instructions too\n" INPUT_HELP;

static const struct option options[] = {
	{ "function", required_argument, NULL, OPT_FUNCTION },
	{ "module", required_argument, NULL, OPT_MODULE },
	{ "asm", no_argument, NULL, OPT_ASM },
	{ "source-dir", required_argument, NULL, OPT_SOURCE_DIR },
	{ "time", required_argument, NULL, OPT_TIME },
	{ "weight", required_argument, NULL, OPT_WEIGHT },
	{ "all", no_argument, NULL, OPT_ALL },
	{ "json", no_argument, NULL, OPT_JSON },
	{ "help", no_argument, NULL, 'h' },
	INPUT_OPTIONS,
	{},
};

struct request {
	struct cli_input input;
	struct cli_weights weights;
	struct tracedec_annotate_opts what;
};

static int take_option(void *arg, int opt)
{
	struct request *request = arg;

	switch (opt) {
	case OPT_FUNCTION:
		request->what.function = optarg;
		return 0;
	case OPT_MODULE:
		request->what.module = optarg;
		return 0;
	case OPT_ASM:
		request->what.flags |= TRACEDEC_ANNOTATE_ASM;
		return 0;
	case OPT_SOURCE_DIR:
		request->weights.opts.source_dir = optarg;
		return cli_check_path("--source-dir", optarg, true);
	case OPT_ALL:
	case OPT_JSON:
		return cli_table_option(&request->weights.opts, opt);
	case OPT_TIME:
	case OPT_WEIGHT:
		return cli_weights_option(&request->weights, opt);
	default:
		return cli_input_option(&request->input, opt);
	}
}

static int annotate(struct request *request)
{
	struct tracedec_view_opts *opts = &request->weights.opts;
	u32 spans = opts->time == TRACEDEC_TIME_CPU ? 0 : TRACEDEC_OPEN_SPANS;
	struct tracedec_error err;

	if (!request->what.function)
		return cli_error("name a function with --function; \"tracedec report\" lists them");
	if (cli_input_open(&request->input, TRACEDEC_OPEN_INLINE | TRACEDEC_OPEN_ADDRESSES | spans))
		return EXIT_UNUSABLE;
	cli_set_color_and_width(opts);
	if (tracedec_annotate(request->input.session, &request->what, opts, stdout, &err))
		return cli_fail(&err);
	return 0;
}

int cmd_annotate(int argc, char **argv)
{
	static const struct cli_syntax syntax = { usage, ":h" INPUT_LETTERS, options, take_option };
	struct request request = { .what.size = sizeof(request.what) };
	int status = cli_read_options(&syntax, argc, argv, &request);

	status = status ?: cli_input_operands(&request.input, argc, argv);
	status = status ?: cli_weights_finish(&request.weights);
	status = status ?: annotate(&request);
	cli_input_close(&request.input);
	return status;
}
