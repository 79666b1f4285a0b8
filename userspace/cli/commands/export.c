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
	OPT_SOURCE,
	OPT_SOURCE_DIR,
};

static const char usage[] =
	"usage: tracedec export [FILE] [--format FORMAT] [-o FILE] [OPTION...]\n\n"
	"Writes a trace for a viewer.\n"
	"      --format folded    one line for each stack, for flamegraph.pl and scripts\n"
	"               html      a flame graph in one page; the default for -o NAME.html\n"
	"               pprof     for \"go tool pprof\"\n"
	"               firefox   for the Firefox Profiler\n"
	"               script    the text of \"perf script\"\n"
	"  -o, --output FILE      write here, not to standard output\n" WEIGHT_HELP
	"      --title TEXT       what a page calls the trace (default: its file name)\n"
	"      --source           put source lines in the page; this implies --inline\n"
	"      --source-dir DIR   the same, and look for the files under DIR first\n" INPUT_HELP;

static const struct option options[] = {
	{ "format", required_argument, NULL, OPT_FORMAT },
	{ "output", required_argument, NULL, 'o' },
	{ "title", required_argument, NULL, OPT_TITLE },
	{ "source", no_argument, NULL, OPT_SOURCE },
	{ "source-dir", required_argument, NULL, OPT_SOURCE_DIR },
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

static int write_html(struct tracedec_session *session, const struct tracedec_view_opts *opts,
		      FILE *out, struct tracedec_error *err)
{
	return tracedec_export_html(session, NULL, opts, out, err);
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
} formats[] = {
	{ "folded", write_folded, NULL, TRACEDEC_OPEN_IMPORTED_IDLE, .for_terminals = true },
	{ "html", NULL, write_html, .open_flags = TRACEDEC_OPEN_SPANS },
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
	if (!ret && tracedec_explain_empty(session, profile, opts, err) == -ENODATA)
		cli_warn("%s", err->message);
	tracedec_profile_free(profile);
	return ret;
}

struct request {
	struct cli_input input;
	struct cli_weights weights;
	const struct format *format;
	const char *path;
	char filters[1024];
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

/* A page says which of the trace's events it was given. */
static void append_filter(struct request *request, int opt)
{
	const struct option *option = options;
	size_t used = strlen(request->filters);

	while (option->name && option->val != opt)
		option++;
	if (opt < OPT_INPUT || opt == OPT_SYSROOT || opt == OPT_VMLINUX || !option->name)
		return;
	snprintf(request->filters + used, sizeof(request->filters) - used, "%s--%s%s%s",
		 used ? " " : "", option->name, option->has_arg ? " " : "",
		 option->has_arg ? optarg : "");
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
	case OPT_SOURCE:
	case OPT_SOURCE_DIR:
		request->weights.opts.flags |= TRACEDEC_VIEW_SOURCE;
		request->input.opts.flags |= TRACEDEC_OPEN_INLINE;
		if (opt == OPT_SOURCE)
			return 0;
		request->weights.opts.source_dir = optarg;
		return cli_check_path("--source-dir", optarg, true);
	case OPT_TIME:
	case OPT_WEIGHT:
	case OPT_WAKERS:
		return cli_weights_option(&request->weights, opt);
	default:
		append_filter(request, opt);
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
	if (opts->flags & TRACEDEC_VIEW_SOURCE && format->of_events != write_html)
		return cli_error(
			"only a page holds source text; drop --source, or use --format html");
	opts->filters = request->filters;
	if (!format->for_terminals && !request->path && isatty(STDOUT_FILENO))
		return cli_error("%s output is not for a terminal; give -o FILE", format->name);
	if (!opts->title && strcmp(input->path, "-"))
		opts->title = basename(input->path);
	input->prints_while_decoding = !request->path || !strcmp(request->path, "-");
	if (cli_input_open(input,
			   format->open_flags | spans | cli_open_flags_for_weight(opts->weight)) ||
	    cli_input_check_output(input, request->path) ||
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
	if (!request.format && cli_has_suffix(request.path, ".html"))
		status = status ?: parse_format(&request, "html");
	status = status ?: run_export(&request);
	cli_input_close(&request.input);
	return status;
}
