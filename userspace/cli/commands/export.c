// SPDX-License-Identifier: GPL-2.0-only
/* tracedec export */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/weight_options.h"
#include "cli/output.h"

enum {
	OPT_FORMAT = OPT_COMMAND,
	OPT_TITLE,
};

static const char usage[] =
	"usage: tracedec export [FILE] --format FORMAT [-o FILE] [OPTION...]\n\n"
	"Writes a trace for a viewer.\n"
	"      --format folded    one line for each stack, for flamegraph.pl and scripts\n"
	"               html      a flame graph in one page that works offline\n"
	"               pprof     for \"go tool pprof\"\n"
	"               firefox   for the Firefox Profiler\n"
	"               script    the text of \"perf script\"\n"
	"  -o, --output FILE      write here, not to standard output\n" WEIGHT_HELP
	"      --title TEXT       what a page calls the trace (default: its file name)\n" INPUT_HELP;

static const struct option options[] = {
	{ "format", required_argument, NULL, OPT_FORMAT },
	{ "output", required_argument, NULL, 'o' },
	{ "title", required_argument, NULL, OPT_TITLE },
	{ "help", no_argument, NULL, 'h' },
	WEIGHT_OPTIONS,
	INPUT_OPTIONS,
	{},
};

static int write_folded(struct tracedec_session *session, const struct tracedec_profile *profile,
			const struct tracedec_view_opts *opts, FILE *out,
			struct tracedec_error *err)
{
	return tracedec_export_folded(profile, opts, out, err);
}

/* A format is written from the profile of the whole trace, or else from its events. */
static const struct format {
	const char *name;
	int (*of_profile)(struct tracedec_session *session, const struct tracedec_profile *profile,
			  const struct tracedec_view_opts *opts, FILE *out,
			  struct tracedec_error *err);
	int (*of_events)(struct tracedec_session *session, const struct tracedec_view_opts *opts,
			 FILE *out, struct tracedec_error *err);
	u32 open_flags;
	bool for_terminals;
	bool explains_empty;
} formats[] = {
	{ "folded", write_folded, NULL, TRACEDEC_OPEN_IMPORTED_IDLE, .for_terminals = true },
	{ "html", tracedec_export_html, NULL, TRACEDEC_OPEN_SPANS, .explains_empty = true },
	{ "pprof", tracedec_export_pprof,
	  .open_flags = TRACEDEC_OPEN_ADDRESSES | TRACEDEC_OPEN_LINES },
	{ "firefox", NULL, tracedec_export_firefox, .open_flags = TRACEDEC_OPEN_SPANS },
	{ "script", NULL, tracedec_export_script,
	  TRACEDEC_OPEN_ADDRESSES | TRACEDEC_OPEN_IMPORTED_IDLE, .for_terminals = true },
};

static int write_format(const struct format *format, struct tracedec_session *session,
			const struct tracedec_view_opts *opts, FILE *out,
			struct tracedec_error *err)
{
	struct tracedec_profile *profile;
	int ret;

	if (format->of_events)
		return format->of_events(session, opts, out, err);
	ret = tracedec_profile(session, 0, 0, &profile, err);
	if (ret)
		return ret;
	ret = format->of_profile(session, profile, opts, out, err);
	if (!ret && !format->explains_empty &&
	    tracedec_explain_empty(session, profile, opts, err) == -ENODATA)
		cli_warn("%s", err->message);
	tracedec_profile_free(profile);
	return ret;
}

struct request {
	struct cli_input input;
	struct cli_weights weights;
	const struct format *format;
	const char *path;
};

static int parse_format(struct request *request, const char *text)
{
	const char *names[ARRAY_SIZE(formats) + 1] = {};
	u32 index;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i].name;
	if (cli_parse_choice("--format", text, names, &index))
		return EXIT_UNUSABLE;
	request->format = &formats[index];
	return 0;
}

static int take_option(void *arg, int opt)
{
	struct request *request = arg;

	switch (opt) {
	case OPT_FORMAT:
		return parse_format(request, optarg);
	case 'o':
		request->path = optarg;
		return 0;
	case OPT_TITLE:
		request->weights.opts.title = optarg;
		return 0;
	case OPT_TIME:
	case OPT_WEIGHT:
	case OPT_WAKERS:
		return cli_weights_option(&request->weights, opt);
	default:
		return cli_input_option(&request->input, opt);
	}
}

static int run_export(struct request *request)
{
	struct tracedec_view_opts *opts = &request->weights.opts;
	const struct format *format = request->format;
	struct cli_input *input = &request->input;
	u32 spans = opts->time == TRACEDEC_TIME_CPU ? 0 : TRACEDEC_OPEN_SPANS;
	struct cli_output output;
	struct tracedec_error err;

	if (!format)
		return cli_error("export needs --format folded, html, pprof, firefox or script");
	if (!format->for_terminals && !request->path && isatty(STDOUT_FILENO))
		return cli_error("%s output is not for a terminal; give -o FILE", format->name);
	if (!opts->title && strcmp(input->path, "-"))
		opts->title = basename(input->path);
	if (cli_input_open(input, format->open_flags | spans) ||
	    cli_output_open(&output, request->path, input->path))
		return EXIT_UNUSABLE;
	if (write_format(format, input->session, opts, output.stream, &err))
		return cli_output_close(&output, cli_fail(&err));
	return cli_output_close(&output, cli_input_warn(input));
}

int cmd_export(int argc, char **argv)
{
	static const struct cli_syntax syntax = { usage, ":ho:" INPUT_LETTERS, options,
						  take_option };
	struct request request = {};
	int status = cli_read_options(&syntax, argc, argv, &request);

	status = status ?: cli_input_operands(&request.input, argc, argv);
	status = status ?: cli_weights_finish(&request.weights);
	status = status ?: run_export(&request);
	cli_input_close(&request.input);
	return status;
}
