// SPDX-License-Identifier: GPL-2.0-only
/* tracedec diff */
#include <string.h>
#include <tracedec/diff.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/table_options.h"
#include "cli/weight_options.h"

enum {
	OPT_BEFORE = OPT_COMMAND,
	OPT_AFTER,
	OPT_FAIL_ABOVE,
	OPT_ABSOLUTE,
	OPT_FORMAT,
	OPT_TITLE,
};

enum format {
	FORMAT_TEXT,
	FORMAT_FOLDED,
	FORMAT_HTML,
};

static const char usage[] =
	"usage: tracedec diff BEFORE AFTER [OPTION...]\n\n"
	"Shows what changed between two traces, and sets the noise apart.\n"
	"      --before FILE      add a run to the first side; their spread then counts as noise\n"
	"      --after FILE       add a run to the second side\n"
	"      --absolute         compare time or event counts, not shares\n"
	"      --fail-above N     exit with 1 if a function grew significantly, by more than N points\n"
	"      --by WHAT          function (default) or module\n" TABLE_HELP WEIGHT_HELP
	"      --format folded    one line for each stack, with a column for each side\n"
	"               html      a differential flame graph in one page\n"
	"  -o, --output FILE      write here, not to standard output\n"
	"      --title TEXT       what a page calls the comparison\n" INPUT_FILTER_HELP;

static const struct option options[] = {
	{ "before", required_argument, NULL, OPT_BEFORE },
	{ "after", required_argument, NULL, OPT_AFTER },
	{ "fail-above", required_argument, NULL, OPT_FAIL_ABOVE },
	{ "absolute", no_argument, NULL, OPT_ABSOLUTE },
	{ "format", required_argument, NULL, OPT_FORMAT },
	{ "output", required_argument, NULL, 'o' },
	{ "title", required_argument, NULL, OPT_TITLE },
	{ "help", no_argument, NULL, 'h' },
	TABLE_OPTIONS,
	WEIGHT_OPTIONS,
	INPUT_OPTIONS,
	{},
};

struct run {
	const char *path;
	u32 side;
};

struct request {
	struct cli_input input;
	struct cli_weights weights;
	struct run *runs; /* there is room for one for each argument */
	size_t nr_runs;
	u32 flags;
	u32 format;
	bool format_given;
	const char *path;
	double fail_above; /* negative for no limit */
};

static int add_run(struct request *request, const char *path, u32 side)
{
	request->runs[request->nr_runs++] = (struct run){ path, side };
	cli_option_adds();
	return 0;
}

static int take_option(void *arg, int opt)
{
	static const char *const formats[] = { "text", "folded", "html", NULL };
	struct request *request = arg;

	switch (opt) {
	case OPT_BEFORE:
		return add_run(request, optarg, TRACEDEC_BEFORE);
	case OPT_AFTER:
		return add_run(request, optarg, TRACEDEC_AFTER);
	case OPT_FAIL_ABOVE:
		return cli_parse_percent("--fail-above", optarg, &request->fail_above);
	case OPT_ABSOLUTE:
		request->flags |= TRACEDEC_DIFF_ABSOLUTE;
		return 0;
	case OPT_FORMAT:
		request->format_given = true;
		return cli_parse_choice("--format", optarg, formats, &request->format);
	case 'o':
		request->path = optarg;
		return 0;
	case OPT_TITLE:
		request->weights.opts.title = optarg;
		return 0;
	case 'i':
		return cli_error("a diff has two sides; use --before and --after in place of -i");
	case OPT_TABLE ... OPT_TABLE_END:
		return cli_table_option(&request->weights.opts, opt);
	case OPT_WEIGHTS ... OPT_TABLE - 1:
		return cli_weights_option(&request->weights, opt);
	default:
		return cli_input_option(&request->input, opt);
	}
}

static size_t count_runs(const struct request *request, u32 side)
{
	size_t count = 0;

	for (size_t i = 0; i < request->nr_runs; i++)
		count += request->runs[i].side == side;
	return count;
}

/* A single operand stands for the side that no option has named. */
static int take_operands(struct request *request, char **operands, int count)
{
	bool has_before = count_runs(request, TRACEDEC_BEFORE);

	if (count > 2 || (count == 1 && has_before && count_runs(request, TRACEDEC_AFTER)))
		return cli_error(
			"the side of %s is not clear; put --before or --after in front of it",
			operands[count - 1]);
	if (count == 2 || (count && !has_before))
		add_run(request, operands[0], TRACEDEC_BEFORE);
	if (count == 2 || (count && has_before))
		add_run(request, operands[count - 1], TRACEDEC_AFTER);
	if (!count_runs(request, TRACEDEC_BEFORE) || !count_runs(request, TRACEDEC_AFTER))
		return cli_error("a diff needs two traces: tracedec diff BEFORE AFTER");
	return 0;
}

static int check_format(struct request *request)
{
	const struct tracedec_view_opts *opts = &request->weights.opts;
	bool json = opts->flags & TRACEDEC_VIEW_JSON;

	if (!request->format_given && !json && cli_has_suffix(request->path, ".html"))
		request->format = FORMAT_HTML;
	if (request->format != FORMAT_TEXT && json)
		return cli_error("there is one output; give --json or --format");
	if (request->format != FORMAT_TEXT && (opts->callers || opts->callees))
		return cli_error(
			"a tree is text or JSON; use --focus to keep one function's stacks");
	if (request->format == FORMAT_HTML && !request->path && isatty(STDOUT_FILENO))
		return cli_error("html output is not for a terminal; give -o FILE");
	return 0;
}

/* Only one trace is open at a time. */
static int read_run(struct request *request, const struct run *run, struct tracedec_diff *diff)
{
	bool spans = request->weights.opts.time != TRACEDEC_TIME_CPU;
	struct cli_input *input = &request->input;
	struct tracedec_profile *profile = NULL;
	struct tracedec_error err;
	int status;

	input->path = run->path;
	status = cli_input_operands(input, 0, NULL);
	status = status ?: cli_input_open(input, spans ? TRACEDEC_OPEN_SPANS : 0);
	if (status)
		return status;
	if (tracedec_profile(input->session, 0, 0, &profile, &err) ||
	    tracedec_diff_add(diff, run->side, run->path, input->session, profile, &err))
		status = cli_fail(&err);
	else if (request->format == FORMAT_FOLDED)
		status = cli_input_warn(input);
	tracedec_profile_free(profile);
	tracedec_close(input->session);
	input->session = NULL;
	return status;
}

static int write_diff(const struct request *request, struct tracedec_diff *diff)
{
	static int (*const writers[])(struct tracedec_diff *, FILE *, struct tracedec_error *) = {
		[FORMAT_TEXT] = tracedec_diff_report,
		[FORMAT_FOLDED] = tracedec_diff_export_folded,
		[FORMAT_HTML] = tracedec_diff_export_html,
	};
	struct cli_output output;
	struct tracedec_error err;

	for (size_t i = 0; i < request->nr_runs; i++) {
		if (cli_output_check(request->path, request->runs[i].path))
			return EXIT_UNUSABLE;
	}
	if (cli_output_open(&output, request->path, request->runs[0].path))
		return EXIT_UNUSABLE;
	if (writers[request->format](diff, output.stream, &err))
		return cli_output_close(&output, cli_fail(&err));
	return cli_output_close(&output, 0);
}

static int check_growth(struct tracedec_diff *diff, double limit)
{
	const struct tracedec_change *const *changes;
	struct tracedec_error err;
	size_t count;
	int status = 0;

	if (tracedec_diff_changes(diff, &changes, &count, &err))
		return cli_fail(&err);
	fflush(stdout);
	for (size_t i = 0; i < count; i++) {
		double growth = changes[i]->after - changes[i]->before;

		if (!changes[i]->significant || growth <= limit)
			continue;
		cli_note("%s grew by %.1f points, which is more than --fail-above %g",
			 changes[i]->name, growth, limit);
		status = EXIT_FAULT;
	}
	return status;
}

static int run_diff(struct request *request)
{
	struct tracedec_view_opts *opts = &request->weights.opts;
	struct tracedec_diff *diff;
	struct tracedec_error err;
	int status = 0;

	if (!request->path)
		cli_set_color_and_width(opts);
	if (tracedec_diff_new(opts, request->flags, &diff, &err))
		return cli_fail(&err);
	for (size_t i = 0; !status && i < request->nr_runs; i++)
		status = read_run(request, &request->runs[i], diff);
	status = status ?: write_diff(request, diff);
	if (request->fail_above >= 0)
		status = status ?: check_growth(diff, request->fail_above);
	tracedec_diff_free(diff);
	return status;
}

int cmd_diff(int argc, char **argv)
{
	static const struct cli_syntax syntax = { usage, ":ho:" INPUT_LETTERS, options,
						  take_option };
	struct request request = { .runs = calloc(argc, sizeof(struct run)), .fail_above = -1 };
	int status = request.runs ? 0 : cli_error("out of memory");

	status = status ?: cli_read_options(&syntax, argc, argv, &request);
	status = status ?: take_operands(&request, argv + optind, argc - optind);
	status = status ?: cli_weights_finish(&request.weights);
	status = status ?: cli_table_check(&request.weights.opts);
	status = status ?: check_format(&request);
	status = status ?: run_diff(&request);
	cli_input_close(&request.input);
	free(request.runs);
	return status;
}
