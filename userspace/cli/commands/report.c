// SPDX-License-Identifier: GPL-2.0-only
/* tracedec report */
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/weight_options.h"
#include "cli/output.h"

enum {
	OPT_BY = OPT_COMMAND,
	OPT_CALLERS,
	OPT_CALLEES,
	OPT_DEPTH,
	OPT_INTERVAL,
	OPT_MARKS,
	OPT_SORT,
	OPT_LIMIT,
	OPT_ALL,
	OPT_JSON,
};

static const char usage[] =
	"usage: tracedec report [FILE] [OPTION...]\n\n"
	"Shows where the time went.\n" BY_HELP
	"      --callers NAME     the tree of a function's callers\n"
	"      --callees NAME     the tree of what a function calls\n"
	"      --depth N          at most N levels of callers or callees\n" WEIGHT_HELP
	"      --interval TIME    cut the trace into slices of this length, such as 16.6ms\n"
	"      --marks FILE       cut it at these times: CLOCK_MONOTONIC nanoseconds or a time of day,\n"
	"                         and a label\n"
	"      --sort COLUMN      self (the default) or total\n"
	"      --limit N          show N rows of a table, or about N functions of a tree\n"
	"      --all              show every row and branch, and cut no name\n"
	"      --json             write JSON, which has every row\n" INPUT_HELP;

static const struct option options[] = {
	{ "by", required_argument, NULL, OPT_BY },
	{ "callers", required_argument, NULL, OPT_CALLERS },
	{ "callees", required_argument, NULL, OPT_CALLEES },
	{ "depth", required_argument, NULL, OPT_DEPTH },
	{ "interval", required_argument, NULL, OPT_INTERVAL },
	{ "marks", required_argument, NULL, OPT_MARKS },
	{ "sort", required_argument, NULL, OPT_SORT },
	{ "limit", required_argument, NULL, OPT_LIMIT },
	{ "all", no_argument, NULL, OPT_ALL },
	{ "json", no_argument, NULL, OPT_JSON },
	{ "help", no_argument, NULL, 'h' },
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
	static const char *const columns[] = { "self", "total", NULL };
	struct request *request = arg;
	struct tracedec_view_opts *opts = &request->weights.opts;
	u32 column;
	u64 limit;

	switch (opt) {
	case OPT_BY:
		return cli_parse_by(optarg, &opts->by);
	case OPT_CALLERS:
		opts->callers = optarg;
		return 0;
	case OPT_CALLEES:
		opts->callees = optarg;
		return 0;
	case OPT_DEPTH:
		return cli_parse_number("--depth", optarg, 1, UINT32_MAX, &opts->depth);
	case OPT_INTERVAL:
		if (cli_parse_duration("--interval", optarg, &opts->interval_ns))
			return EXIT_UNUSABLE;
		return opts->interval_ns ? 0 : cli_error("--interval must be longer than 0");
	case OPT_MARKS:
		opts->marks = optarg;
		return 0;
	case OPT_SORT:
		if (cli_parse_choice("--sort", optarg, columns, &column))
			return EXIT_UNUSABLE;
		opts->flags &= ~TRACEDEC_VIEW_SORT_TOTAL;
		opts->flags |= column ? TRACEDEC_VIEW_SORT_TOTAL : 0;
		return 0;
	case OPT_LIMIT:
		if (cli_parse_number("--limit", optarg, 1, UINT32_MAX, &limit))
			return EXIT_UNUSABLE;
		opts->limit = limit;
		return 0;
	case OPT_ALL:
		opts->flags |= TRACEDEC_VIEW_ALL;
		return 0;
	case OPT_JSON:
		opts->flags |= TRACEDEC_VIEW_JSON;
		return 0;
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
	if (opts->callers && opts->callees)
		return cli_error("a report has one tree; give --callers or --callees");
	if (opts->depth && !opts->callers && !opts->callees)
		return cli_error("--depth limits a tree; give --callers or --callees");
	if (opts->interval_ns && opts->marks)
		return cli_error("a trace is sliced in one way; give --interval or --marks");
	if ((opts->callers || opts->callees) && opts->by != TRACEDEC_BY_FUNCTION)
		return cli_error("a tree is made of functions; drop --by");
	if ((opts->callers || opts->callees) && (opts->interval_ns || opts->marks))
		return cli_error("a tree is not sliced; choose its part with --from and --to");
	return 0;
}

static int report(struct cli_input *input, struct tracedec_view_opts *opts)
{
	bool spans = opts->time != TRACEDEC_TIME_CPU || opts->interval_ns || opts->marks;
	struct tracedec_error err;

	if (opts->by == TRACEDEC_BY_CONTEXT && input->opts.frames == TRACEDEC_FRAMES_LANGUAGE)
		return cli_error("the kernel's frames tell the context; drop --frames language");
	if (cli_input_open(input, cli_open_flags_for(opts->by) | (spans ? TRACEDEC_OPEN_SPANS : 0)))
		return EXIT_UNUSABLE;
	if (cli_wants_color())
		opts->flags |= TRACEDEC_VIEW_COLOR;
	if (!(opts->flags & TRACEDEC_VIEW_ALL))
		opts->width = cli_terminal_width();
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
