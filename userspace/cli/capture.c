// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/capture.h"

#define EXIT_SIGNALLED 128 /* plus the signal, as a shell has it */

/* Zero would mean the default to the library. */
static int parse_size(const char *option, const char *text, u64 most, u64 *bytes)
{
	int status = cli_parse_size(option, text, bytes);

	if (!status && (!*bytes || *bytes > most))
		return cli_error("%s: \"%s\" is too %s; give a size such as 256K or 64M", option,
				 text, *bytes ? "large" : "small");
	return status;
}

static int parse_stack_size(struct tracedec_record_opts *opts, const char *option, const char *text)
{
	u64 bytes = 0;
	int status = parse_size(option, text, UINT32_MAX, &bytes);

	opts->stack_size = bytes;
	return status;
}

static int parse_call_graph(struct tracedec_record_opts *opts, const char *text)
{
	static const char *const modes[] = { "dwarf", "fp", NULL };
	u32 fp = 0;
	int status;

	opts->flags &= ~TRACEDEC_RECORD_NO_SNAPSHOT;
	/* As perf spells --stack-size. */
	if (!strncmp(text, "dwarf,", strlen("dwarf,")))
		return parse_stack_size(opts, "--call-graph", text + strlen("dwarf,"));
	status = cli_parse_choice("--call-graph", text, modes, &fp);
	if (fp)
		opts->flags |= TRACEDEC_RECORD_NO_SNAPSHOT;
	return status;
}

static int parse_wait_stacks(struct tracedec_record_opts *opts, const char *text)
{
	u64 count = TRACEDEC_WAIT_STACKS_ALL;
	int status = 0;

	if (strcmp(text, "all"))
		status = cli_parse_number("--wait-stacks", text, 0, INT32_MAX, &count);
	opts->wait_stacks = count;
	opts->flags &= ~TRACEDEC_RECORD_NO_WAIT_STACKS;
	if (!count)
		opts->flags |= TRACEDEC_RECORD_NO_WAIT_STACKS;
	return status;
}

/* A comma ends an event, but not in the terms of a PMU or in the name of a C++ function. */
static size_t event_length(const char *text)
{
	bool in_terms = false, has_colon = false;
	size_t length;
	int depth = 0;

	for (length = 0; text[length] && (text[length] != ',' || depth > 0 || in_terms); length++) {
		has_colon |= text[length] == ':';
		in_terms ^= text[length] == '/' && !has_colon;
		depth += !!strchr("(<[", text[length]) - !!strchr(")>]", text[length]);
	}
	return length;
}

static int add_events(struct cli_capture *capture, const char *text)
{
	size_t *count = &capture->opts.nr_events;

	cli_option_adds();
	capture->last_events = *count;
	do {
		size_t length = event_length(text);
		struct tracedec_record_event *event = &capture->events[*count];

		if (*count == TRACEDEC_MAX_EVENTS)
			return cli_error("-e: a recording has at most %d events",
					 TRACEDEC_MAX_EVENTS);
		*event = (struct tracedec_record_event){ .size = sizeof(*event),
							 .name = strndup(text, length) };
		if (!event->name)
			return cli_error("out of memory");
		capture->event_list[(*count)++] = event;
		text += length;
	} while (*text++);
	return 0;
}

/* Takes -F, -c or --value for the events of the last -e. */
static void set_event_option(struct cli_capture *capture, int opt, u64 number)
{
	for (size_t i = capture->last_events; i < capture->opts.nr_events; i++) {
		struct tracedec_record_event *event = &capture->events[i];
		u64 *rate = opt == 'F' ? &event->frequency : &event->period;

		if (opt == OPT_VALUE ? !event->value : !*rate)
			cli_option_adds();
		if (opt == OPT_VALUE)
			event->value = optarg;
		else
			*rate = number;
	}
}

static int parse_rate(struct cli_capture *capture, int opt)
{
	u64 number = 0;
	int status = cli_parse_number(opt == 'F' ? "-F" : "-c", optarg, 1,
				      opt == 'F' ? UINT32_MAX : INT64_MAX, &number);

	if (capture->opts.nr_events)
		set_event_option(capture, opt, number);
	else if (opt == 'F')
		capture->opts.frequency = number;
	else
		capture->opts.period = number;
	return status;
}

int cli_capture_option(struct cli_capture *capture, int opt)
{
	static const char *const backends[] = { "auto", "kmod", "bpf", "perf", NULL };
	struct tracedec_record_opts *opts = &capture->opts;
	u32 choice;
	int status;

	switch (opt) {
	case 'a':
		opts->flags |= TRACEDEC_RECORD_SYSTEM;
		return 0;
	case 'p':
		return cli_parse_pids("-p", optarg, &capture->pids, &opts->nr_pids);
	case 'C':
		return cli_parse_cpus("-C", optarg, &capture->cpus, &opts->nr_cpus);
	case 'G':
		if (opts->cgroup)
			return cli_error("-G is given twice; name one cgroup that holds both");
		opts->cgroup = optarg;
		return 0;
	case 'F':
	case 'c':
		return parse_rate(capture, opt);
	case 'e':
		return add_events(capture, optarg);
	case OPT_VALUE:
		if (!opts->nr_events)
			return cli_error(
				"--value follows the -e of its probe, as in -e uprobe:libc:malloc --value arg0");
		set_event_option(capture, opt, 0);
		return 0;
	case 'd':
		status = cli_parse_duration("-d", optarg, &opts->duration_ns);
		if (!status && !opts->duration_ns)
			return cli_error("-d: \"%s\" is no time at all; give one such as 10s",
					 optarg);
		return status;
	case 'm':
		return parse_size("-m", optarg, UINT64_MAX, &opts->ring_size);
	case 'g':
		return 0;
	case OPT_BACKEND:
		opts->backend = optarg;
		return cli_parse_choice("--backend", optarg, backends, &choice);
	case OPT_CALL_GRAPH:
		return parse_call_graph(opts, optarg);
	case OPT_STACK_SIZE:
		return parse_stack_size(opts, "--stack-size", optarg);
	case OPT_KERNEL_STACKS:
		opts->flags |= TRACEDEC_RECORD_KERNEL_STACKS;
		return 0;
	case OPT_NO_SCHED:
		opts->flags |= TRACEDEC_RECORD_NO_SCHED;
		return 0;
	case OPT_NO_RUNTIMES:
		opts->flags |= TRACEDEC_RECORD_NO_RUNTIMES;
		return 0;
	case OPT_WAIT_STACKS:
		return parse_wait_stacks(opts, optarg);
	case OPT_KEEP:
		return parse_size("--keep", optarg, UINT64_MAX, &opts->keep);
	default:
		return EXIT_UNUSABLE;
	}
}

void cli_capture_operands(struct cli_capture *capture, int argc, char **argv)
{
	capture->opts.size = sizeof(capture->opts);
	capture->opts.pids = capture->pids;
	capture->opts.cpus = capture->cpus;
	capture->opts.events = capture->event_list;
	if (optind < argc)
		capture->opts.command = (const char *const *)argv + optind;
}

void cli_capture_free(struct cli_capture *capture)
{
	free(capture->pids);
	free(capture->cpus);
	for (size_t i = 0; i < capture->opts.nr_events; i++)
		free((char *)capture->events[i].name);
}

void cli_capture_handle_signals(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART }, hangup;

	/* A shell makes background jobs ignore this signal, but scripts end a recording with it. */
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	/* If it is ignored, the command's status is thrown away. */
	signal(SIGCHLD, SIG_DFL);
}

int cli_capture_exit_status(s64 status)
{
	if (status < 0)
		return EXIT_SUCCESS;
	return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
