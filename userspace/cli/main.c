// SPDX-License-Identifier: GPL-2.0-only
/* The program: finds the subcommand, runs it, and makes sure that its output arrived. */
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/sigbus.h"
#include "cli/message.h"
#include "cli/output.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "record", cmd_record_and_cache,
	  "profile a command, processes, a cgroup or the whole system" },
	{ "report", cmd_report, "show where the time went" },
	{ "annotate", cmd_annotate, "show the hot lines and instructions of a function" },
	{ "diff", cmd_diff, "compare two traces, and set the noise apart" },
	{ "export", cmd_export, "write a flame graph, folded stacks or another viewer's format" },
	{ "validate", cmd_validate, "check the stacks, and name the functions that break them" },
	{ "top", cmd_top, "show the hottest functions as they run" },
	{ "list", cmd_list, "show the events that can be recorded" },
	{ "agent", cmd_agent, "push profiles to Pyroscope, Parca or an OpenTelemetry collector" },
	{ "info", cmd_info, "describe a trace" },
	{ "doctor", cmd_doctor, "test what this machine can record, and say how to fix the rest" },
	{ "pack", cmd_pack, "make a trace readable on another machine" },
};

static void print_usage(FILE *out)
{
	fputs("usage: tracedec COMMAND [OPTION...]\n\n"
	      "A profiler whose stacks can be trusted.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
	fputs("\nTo start:\n"
	      "  tracedec record -- ./program\n"
	      "  tracedec report\n\n"
	      "\"tracedec COMMAND --help\" lists a command's options; --version gives the version.\n",
	      out);
}

static int run_command(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[0], commands[i].name))
			return commands[i].run(argc, argv);
	}
	return cli_error("\"%s\" is not a command; \"tracedec --help\" lists them", argv[0]);
}

static int run(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_UNUSABLE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version")) {
		puts("tracedec " TRACEDEC_VERSION);
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[1], "--help") && strcmp(argv[1], "-h") && strcmp(argv[1], "help"))
		return run_command(argc - 1, argv + 1);
	if (argc > 2)
		return run_command(2, (char *[]){ argv[2], "--help", NULL });
	print_usage(stdout);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	cli_catch_sigbus();
	cli_hold_standard_streams();
	return cli_finish_stdout(run(argc, argv));
}
