// SPDX-License-Identifier: GPL-2.0-only
/* tracedec agent */
#include <signal.h>
#include <string.h>

#include "agent/agent.h"
#include "cli/capture.h"
#include "cli/commands.h"

#define DEFAULT_FREQUENCY 19
#define DEFAULT_RING_SIZE MIB
#define DEFAULT_EVERY_NS (10 * NSEC_PER_SEC)
#define MIN_EVERY_NS (100 * NSEC_PER_MSEC)
#define MAX_EVERY_NS (3600 * NSEC_PER_SEC)
#define DEFAULT_SPOOL_SIZE (64 * MIB)

enum {
	OPT_PUSH = OPT_COMMAND,
	OPT_PROTOCOL,
	OPT_EVERY,
	OPT_KIND_OF_TIME,
	OPT_LABEL,
	OPT_HEADER,
	OPT_TOKEN_FILE,
	OPT_CA_FILE,
	OPT_SPOOL,
	OPT_SPOOL_SIZE,
};

static const char usage[] =
	"usage: tracedec agent --push URL --protocol NAME [OPTION...] [-- COMMAND...]\n\n"
	"Pushes a profile of each service to a store, again and again. Without a target it follows\n"
	"every process. It samples cpu-clock at 19 Hz unless -e, -F or -c say otherwise.\n"
	"      --push URL         the base of the server\n"
	"      --protocol NAME    pyroscope, parca or otlp\n"
	"      --every TIME       the length of a profile (default: 10s)\n"
	"      --time KIND        cpu (default), or blocked to push the time of waits too\n"
	"      --label KEY=VALUE  add a label to every series\n"
	"      --header 'NAME: VALUE'  add a header to every request\n"
	"      --token-file FILE  send the bearer token that FILE holds\n"
	"      --ca-file FILE     trust the certificates in FILE (default: $SSL_CERT_FILE)\n"
	"      --spool DIR        keep what has not been pushed in DIR, across restarts\n"
	"      --spool-size SIZE  and drop the oldest beyond this (default: 64M)\n"
	"      --keep SIZE        hold the newest SIZE of the trace; SIGUSR2 writes a snapshot\n"
	"  -o, --output FILE      snapshots are FILE.1, FILE.2, ... (default: trace.tdc)\n" CAPTURE_HELP;

static const struct option options[] = {
	{ "push", required_argument, NULL, OPT_PUSH },
	{ "protocol", required_argument, NULL, OPT_PROTOCOL },
	{ "every", required_argument, NULL, OPT_EVERY },
	{ "time", required_argument, NULL, OPT_KIND_OF_TIME },
	{ "label", required_argument, NULL, OPT_LABEL },
	{ "header", required_argument, NULL, OPT_HEADER },
	{ "token-file", required_argument, NULL, OPT_TOKEN_FILE },
	{ "ca-file", required_argument, NULL, OPT_CA_FILE },
	{ "spool", required_argument, NULL, OPT_SPOOL },
	{ "spool-size", required_argument, NULL, OPT_SPOOL_SIZE },
	{ "output", required_argument, NULL, 'o' },
	{ "help", no_argument, NULL, 'h' },
	CAPTURE_OPTIONS,
	{},
};

struct request {
	struct cli_capture capture;
	struct agent_opts opts;
	bool has_protocol;
	const char **labels;
	const char **headers;
};

/* For the handlers, which have no argument of their own. */
static struct agent *volatile running;
static volatile sig_atomic_t stop_early;

static void on_signal(int number)
{
	struct agent *agent = running;

	if (!agent)
		stop_early |= number != SIGUSR2;
	else if (number == SIGUSR2)
		agent_request_snapshot(agent);
	else
		agent_stop(agent);
}

static void ignore_signal(int number)
{
}

static void notify(const char *code, const char *message, void *arg)
{
	if (strcmp(code, "backend-limits"))
		cli_warn("%s", message);
	else
		cli_note("%s", message);
}

static int take_option(void *arg, int opt)
{
	static const char *const times[] = { "cpu", "blocked", NULL };
	struct request *request = arg;
	struct agent_opts *opts = &request->opts;
	u32 choice = 0;
	int status;

	switch (opt) {
	case OPT_PUSH:
		opts->url = optarg;
		return 0;
	case OPT_PROTOCOL:
		request->has_protocol = true;
		return cli_parse_choice("--protocol", optarg, agent_protocol_names,
					&opts->protocol);
	case OPT_EVERY:
		return cli_parse_duration("--every", optarg, &opts->every_ns);
	case OPT_KIND_OF_TIME:
		cli_option_adds();
		status = cli_parse_choice("--time", optarg, times, &choice);
		opts->blocked |= choice;
		return status;
	case OPT_LABEL:
		return cli_append(&request->labels, optarg);
	case OPT_HEADER:
		return cli_append(&request->headers, optarg);
	case OPT_TOKEN_FILE:
		opts->token_file = optarg;
		return 0;
	case OPT_CA_FILE:
		opts->ca_file = optarg;
		return 0;
	case OPT_SPOOL:
		opts->spool = optarg;
		return 0;
	case OPT_SPOOL_SIZE:
		return cli_parse_size("--spool-size", optarg, &opts->spool_size);
	case 'o':
		opts->snapshot_path = optarg;
		return 0;
	default:
		return cli_capture_option(&request->capture, opt);
	}
}

static int check_options(const struct request *request)
{
	const struct agent_opts *opts = &request->opts;

	if (!opts->url || !request->has_protocol)
		return cli_error(
			"name the store with --push URL and --protocol pyroscope, parca or otlp");
	if (opts->every_ns < MIN_EVERY_NS || opts->every_ns > MAX_EVERY_NS)
		return cli_error("--every takes a time from 100ms to 1h");
	if (!opts->spool_size)
		return cli_error(
			"every profile passes through the spool; give a --spool-size above 0");
	if (request->capture.opts.nr_events > 1)
		return cli_error("an agent pushes one event; start one for each");
	if (opts->blocked && request->capture.opts.flags & TRACEDEC_RECORD_NO_SCHED)
		return cli_error("blocked time comes from context switches; drop --no-sched");
	return 0;
}

/* A clock leaves the PMU to others, and gives the CPU time that a store shows. */
static void choose_defaults(struct tracedec_record_opts *record, bool blocked)
{
	if (!record->command && !record->nr_pids && !record->cgroup)
		record->flags |= TRACEDEC_RECORD_SYSTEM;
	if (!record->frequency && !record->period) {
		record->frequency = DEFAULT_FREQUENCY;
		record->ring_size = record->ring_size ?: DEFAULT_RING_SIZE;
	}
	if (!blocked && !record->keep)
		record->flags |= TRACEDEC_RECORD_NO_SCHED;
	if (!record->nr_events)
		record->event = "cpu-clock";
	record->notify = notify;
}

static int run_agent(struct request *request)
{
	struct tracedec_error err;
	s64 command_status = -1;
	struct agent *agent;
	int ret;

	choose_defaults(&request->capture.opts, request->opts.blocked);
	request->opts.record = &request->capture.opts;
	request->opts.labels = request->labels;
	request->opts.headers = request->headers;
	cli_capture_handle_signals(on_signal);
	/* A limit on file size then fails one write. Unlike SIG_IGN, a handler is not inherited. */
	signal(SIGXFSZ, ignore_signal);
	if (agent_open(&request->opts, &agent, &err))
		return cli_error("%s", err.message);
	running = agent;
	if (stop_early)
		agent_stop(agent);
	ret = agent_run(agent, &command_status, &err);
	running = NULL;
	agent_close(agent);
	return ret ? cli_error("%s", err.message) : cli_capture_exit_status(command_status);
}

int cmd_agent(int argc, char **argv)
{
	static const struct cli_syntax syntax = { usage, "+:ho:" CAPTURE_LETTERS, options,
						  take_option };
	struct request request = { .opts = { .every_ns = DEFAULT_EVERY_NS,
					     .ca_file = secure_getenv("SSL_CERT_FILE"),
					     .spool_size = DEFAULT_SPOOL_SIZE,
					     .snapshot_path = "trace.tdc",
					     .print_line = cli_note } };
	int status = cli_read_options(&syntax, argc, argv, &request);

	cli_capture_operands(&request.capture, argc, argv);
	status = status ?: check_options(&request);
	status = status ?: run_agent(&request);
	cli_capture_free(&request.capture);
	free(request.labels);
	free(request.headers);
	return status;
}
