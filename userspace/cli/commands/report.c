// SPDX-License-Identifier: GPL-2.0-only
/* tracedec report */
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/table_options.h"
#include "cli/weight_options.h"

enum {
	OPT_DEPTH = OPT_COMMAND,
	OPT_INTERVAL,
	OPT_MARKS,
};

static const char usage[] =
	"usage: tracedec report [FILE] [OPTION...]\n\n"
	"Shows where the time went.\n" BY_HELP TABLE_HELP
	"      --depth N          at most N levels of callers or callees\n" WEIGHT_HELP
	"      --interval TIME    cut the trace into slices of this length, such as 16.6ms\n"
	"      --marks FILE       cut it at these times: CLOCK_MONOTONIC nanoseconds or a time of day,\n"
	"                         and a label\n" INPUT_HELP;

static const struct option options[] = {
	{ "depth", required_argument, NULL, OPT_DEPTH },
	{ "interval", required_argument, NULL, OPT_INTERVAL },
	{ "marks", required_argument, NULL, OPT_MARKS },
	{ "help", no_argument, NULL, 'h' },
	TABLE_OPTIONS,
	WEIGHT_OPTIONS,
	INPUT_OPTIONS,
	{},
};

struct request {
	struct cli_input input;
	struct cli_weights weights;
};

static int take_option(void *arg, int opt)
{
	struct request *request = arg;
	struct tracedec_view_opts *opts = &request->weights.opts;

	switch (opt) {
	case OPT_DEPTH:
		return cli_parse_number("--depth", optarg, 1, UINT32_MAX, &opts->depth);
	case OPT_INTERVAL:
		if (cli_parse_duration("--interval", optarg, &opts->interval_ns))
			return EXIT_UNUSABLE;
		return opts->interval_ns ? 0 : cli_error("--interval must be longer than 0");
	case OPT_MARKS:
		opts->marks = optarg;
		return 0;
	case OPT_TABLE ... OPT_TABLE_END:
		return cli_table_option(opts, opt);
	case OPT_TIME:
	case OPT_WEIGHT:
	case OPT_WAKERS:
		return cli_weights_option(&request->weights, opt);
	default:
		return cli_input_option(&request->input, opt);
	}
}

static int check_options(const struct tracedec_view_opts *opts)
{
	if (opts->depth && !opts->callers && !opts->callees)
		return cli_error("--depth limits a tree; give --callers or --callees");
	if (opts->interval_ns && opts->marks)
		return cli_error("a trace is sliced in one way; give --interval or --marks");
	if ((opts->callers || opts->callees) && (opts->interval_ns || opts->marks))
		return cli_error("a tree is not sliced; choose its part with --from and --to");
	return cli_table_check(opts);
}

static int report(struct cli_input *input, struct tracedec_view_opts *opts)
{
	bool spans = opts->time != TRACEDEC_TIME_CPU || opts->interval_ns || opts->marks;
	struct tracedec_error err;

	if (opts->by == TRACEDEC_BY_CONTEXT && input->opts.frames == TRACEDEC_FRAMES_LANGUAGE)
		return cli_error("the kernel's frames tell the context; drop --frames language");
	input->prints_while_decoding = opts->interval_ns || opts->marks;
	if (cli_input_open(input, cli_open_flags_for(opts->by) |
					  cli_open_flags_for_weight(opts->weight) |
					  (spans ? TRACEDEC_OPEN_SPANS : 0)))
		return EXIT_UNUSABLE;
	cli_set_color_and_width(opts);
	return tracedec_report(input->session, NULL, opts, stdout, &err) ? cli_fail(&err) : 0;
}

int cmd_report(int argc, char **argv)
{
	static const struct cli_syntax syntax = { usage, ":h" INPUT_LETTERS, options, take_option };
	struct request request = {};
	int status = cli_read_options(&syntax, argc, argv, &request);

	status = status ?: cli_input_operands(&request.input, argc, argv);
	status = status ?: cli_weights_finish(&request.weights);
	status = status ?: check_options(&request.weights.opts);
	status = status ?: report(&request.input, &request.weights.opts);
	cli_input_close(&request.input);
	return status;
}
