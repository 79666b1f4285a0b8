// SPDX-License-Identifier: GPL-2.0-only
/* tracedec validate */
#include <ar.h>
#include <elf.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tracedec/validate.h>

#include "cli/commands.h"
#include "cli/input.h"

enum {
	OPT_MAX_BROKEN = OPT_COMMAND,
	OPT_MIN_SAMPLES,
	OPT_MODULE,
	OPT_FUNCTION,
	OPT_FAIL_ON,
	OPT_MIN_CHECKED,
	OPT_COVERAGE,
	OPT_BASELINE,
	OPT_WRITE_BASELINE,
	OPT_EXPLAIN,
	OPT_STEP,
	OPT_DEBUG_FILE,
	OPT_ALL,
	OPT_JSON,
};

static const char usage[] =
	"usage: tracedec validate [FILE] [OPTION...]\n"
	"       tracedec validate BINARY... [OPTION...]\n"
	"       tracedec validate --step [OPTION...] -- COMMAND...\n\n"
	"Says which stacks are wrong, and which function is to blame. The status is 1 for a wrong\n"
	"unwind rule or too many broken stacks, and 2 if too few stacks could be checked.\n"
	"A BINARY (a program, library, object file, archive, kernel module or vmlinux) is not run:\n"
	"the rule of each instruction is compared with the code.\n"
	"      --module NAME      check only this program, library or kernel module; \"kernel\" is\n"
	"                         the kernel with all its modules. May be repeated.\n"
	"      --function NAME    check only this function; may be repeated\n"
	"      --fail-on KIND,... the kinds or causes of finding that fail, or none\n"
	"                         (default: wrong-rule,kernel-mismatch)\n"
	"      --max-broken PCT   fail if more of the stacks are broken (default: 0.5)\n"
	"      --min-samples N    the fewest stacks that make a check (default: 1)\n"
	"      --min-checked PCT  the least share of stacks or functions that makes a check\n"
	"      --coverage         list the functions that were not checked\n"
	"      --baseline FILE    the findings in FILE are known, and fail nothing\n"
	"      --write-baseline FILE  write the findings that would fail to FILE\n"
	"      --explain N        walk sample N frame by frame\n"
	"      --step             single-step COMMAND and check the rule of every instruction;\n"
	"                         with --module, other code runs at full speed\n"
	"      --debug-file FILE  the separate debug file of BINARY\n"
	"      --all              show every row and finding\n"
	"      --json             write JSON; COMMAND's output goes to standard error\n" INPUT_HELP;

static const struct option options[] = {
	{ "max-broken", required_argument, NULL, OPT_MAX_BROKEN },
	{ "min-samples", required_argument, NULL, OPT_MIN_SAMPLES },
	{ "module", required_argument, NULL, OPT_MODULE },
	{ "function", required_argument, NULL, OPT_FUNCTION },
	{ "fail-on", required_argument, NULL, OPT_FAIL_ON },
	{ "min-checked", required_argument, NULL, OPT_MIN_CHECKED },
	{ "coverage", no_argument, NULL, OPT_COVERAGE },
	{ "baseline", required_argument, NULL, OPT_BASELINE },
	{ "write-baseline", required_argument, NULL, OPT_WRITE_BASELINE },
	{ "explain", required_argument, NULL, OPT_EXPLAIN },
	{ "step", no_argument, NULL, OPT_STEP },
	{ "debug-file", required_argument, NULL, OPT_DEBUG_FILE },
	{ "all", no_argument, NULL, OPT_ALL },
	{ "json", no_argument, NULL, OPT_JSON },
	{ "help", no_argument, NULL, 'h' },
	INPUT_OPTIONS,
	{},
};

struct request {
	struct tracedec_validate_opts opts;
	struct cli_input input;
	const char **modules;
	const char **functions;
	const char **baselines;
	char *fail_on;
	bool reads_trace; /* an option was given that only a trace has a use for */
	bool step;
	u64 explain;
};

static int add_fail_on(struct request *request, const char *kinds)
{
	char *joined;

	if (asprintf(&joined, "%s%s%s", request->fail_on ?: "", request->fail_on ? "," : "",
		     kinds) < 0)
		return cli_error("out of memory");
	free(request->fail_on);
	request->fail_on = joined;
	return 0;
}

static int take_option(void *arg, int opt)
{
	struct request *request = arg;
	struct tracedec_validate_opts *opts = &request->opts;

	switch (opt) {
	case OPT_MAX_BROKEN:
		opts->flags |= TRACEDEC_VALIDATE_MAX_BROKEN;
		return cli_parse_percent("--max-broken", optarg, &opts->max_broken);
	case OPT_MIN_SAMPLES:
		opts->flags |= TRACEDEC_VALIDATE_MIN_SAMPLES;
		return cli_parse_number("--min-samples", optarg, 0, UINT64_MAX, &opts->min_samples);
	case OPT_MODULE:
		return *optarg ? cli_append(&request->modules, optarg) :
				 cli_error("--module needs a name, such as libc.so.6");
	case OPT_FUNCTION:
		return *optarg ? cli_append(&request->functions, optarg) :
				 cli_error("--function needs a name, such as main");
	case OPT_FAIL_ON:
		cli_option_adds();
		return add_fail_on(request, optarg);
	case OPT_MIN_CHECKED:
		return cli_parse_percent("--min-checked", optarg, &opts->min_checked);
	case OPT_COVERAGE:
		opts->flags |= TRACEDEC_VALIDATE_COVERAGE;
		return 0;
	case OPT_BASELINE:
		return cli_append(&request->baselines, optarg);
	case OPT_WRITE_BASELINE:
		if (opts->write_baseline)
			return cli_error(
				"--write-baseline takes one file, but both %s and %s were given",
				opts->write_baseline, optarg);
		opts->write_baseline = optarg;
		return 0;
	case OPT_EXPLAIN:
		request->reads_trace = true;
		return cli_parse_number("--explain", optarg, 1, UINT64_MAX, &request->explain);
	case OPT_STEP:
		request->step = true;
		return 0;
	case OPT_DEBUG_FILE:
		opts->debug_file = optarg;
		return 0;
	case OPT_ALL:
		opts->flags |= TRACEDEC_VALIDATE_ALL;
		return 0;
	case OPT_JSON:
		opts->flags |= TRACEDEC_VALIDATE_JSON | TRACEDEC_VALIDATE_QUIET;
		return 0;
	default:
		request->reads_trace |= opt != 'j';
		return cli_input_option(&request->input, opt);
	}
}

static int print_result(struct tracedec_validation *result,
			const struct tracedec_validate_opts *opts)
{
	struct tracedec_error err;
	int status = result->outcome == TRACEDEC_FAILED ? EXIT_FAULT : 0;

	if (tracedec_validation_print(result, opts, stdout, &err))
		status = cli_fail(&err);
	else if (result->outcome == TRACEDEC_INCONCLUSIVE)
		status = cli_error("a check of so little is no pass: %s", result->reason);
	tracedec_validation_free(result);
	return status;
}

/* Only a regular file is looked into, since what is read from a pipe is gone. */
static bool is_binary(const char *path)
{
	static const char *const magics[] = { ELFMAG, ARMAG, "!<thin>\n" };
	char magic[SARMAG] = {};
	struct stat st;
	FILE *file = !stat(path, &st) && S_ISREG(st.st_mode) ? fopen(path, "re") : NULL;
	size_t size = file ? fread(magic, 1, sizeof(magic), file) : 0;

	if (file)
		fclose(file);
	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (size >= strlen(magics[i]) && !memcmp(magic, magics[i], strlen(magics[i])))
			return true;
	return !fnmatch("*.ko.xz", path, 0) || !fnmatch("*.ko.zst", path, 0);
}

static int check_binaries(struct request *request, char **paths, int count)
{
	struct tracedec_validation *result;
	struct tracedec_error err;

	if (request->reads_trace)
		return cli_error(
			"a binary is checked without a trace; drop --explain and the options that decode one");
	request->opts.jobs = request->input.opts.jobs;
	if (tracedec_validate_binaries((const char *const *)paths, count, &request->opts, &result,
				       &err))
		return cli_fail(&err);
	return print_result(result, &request->opts);
}

static int check_trace(struct request *request, int argc, char **argv)
{
	struct cli_input *input = &request->input;
	struct tracedec_validation *result;
	struct tracedec_error err;

	/* The frames that a language's would replace are the ones to check. */
	input->opts.frames = TRACEDEC_FRAMES_NATIVE;
	if (cli_input_operands(input, argc, argv) ||
	    cli_input_open(input, TRACEDEC_OPEN_ADDRESSES | TRACEDEC_OPEN_IDLE))
		return EXIT_UNUSABLE;
	if (request->explain)
		return tracedec_explain(input->session, request->explain, &request->opts, stdout,
					&err) ?
			       cli_fail(&err) :
			       0;
	if (tracedec_validate(input->session, &request->opts, &result, &err))
		return cli_fail(&err);
	return print_result(result, &request->opts);
}

static void ignore_signal(int number)
{
}

static int check_command(struct request *request, char **argv)
{
	/* Ctrl-C ends the command, and we report. A handler, unlike SIG_IGN, is not inherited. */
	struct sigaction action = { .sa_handler = ignore_signal,
				    .sa_flags = SA_RESTART | SA_RESETHAND };
	struct tracedec_validation *result;
	struct tracedec_error err;
	int status;

	if (!argv[0])
		return cli_error("--step needs a command: tracedec validate --step -- COMMAND...");
	if (request->reads_trace)
		return cli_error(
			"--step reads no trace; drop --explain and the options that decode one");
	sigaction(SIGINT, &action, NULL);
	if (tracedec_validate_steps(argv, &request->opts, &result, &err))
		return cli_fail(&err);
	status = result->command_status;
	if (WIFSIGNALED(status))
		cli_warn("%s was ended by a signal: %s", argv[0], strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status))
		cli_warn("%s ended with status %d", argv[0], WEXITSTATUS(status));
	return print_result(result, &request->opts);
}

static int check(struct request *request, int argc, char **argv)
{
	for (int i = optind; i < argc && !request->step; i++)
		if (is_binary(argv[i]))
			return check_binaries(request, argv + optind, argc - optind);
	if (request->opts.debug_file)
		return cli_error("--debug-file needs an ELF file: tracedec validate BINARY");
	return request->step ? check_command(request, argv + optind) :
			       check_trace(request, argc, argv);
}

int cmd_validate(int argc, char **argv)
{
	static const struct cli_syntax syntax = { usage, ":h" INPUT_LETTERS, options, take_option };
	struct request request = { .opts.size = sizeof(request.opts) };
	int status = cli_read_options(&syntax, argc, argv, &request);

	request.opts.modules = request.modules;
	request.opts.functions = request.functions;
	request.opts.baselines = request.baselines;
	request.opts.fail_on = request.fail_on;
	if (!status)
		status = check(&request, argc, argv);
	cli_input_close(&request.input);
	free(request.modules);
	free(request.functions);
	free(request.baselines);
	free(request.fail_on);
	return status;
}
