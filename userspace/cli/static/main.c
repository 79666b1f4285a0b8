// SPDX-License-Identifier: GPL-2.0-only
/* The static recorder: the commands that a target needs, for one that has no libraries. */
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/message.h"
#include "cli/output.h"

static int run(int argc, char **argv)
{
	const char *command = argc > 0 ? argv[0] : "";

	if (!strcmp(command, "record"))
		return cli_record(argc, argv, NULL);
	if (!strcmp(command, "doctor"))
		return cmd_doctor(argc, argv);
	if (!strcmp(command, "--version")) {
		puts("tracedec " TRACEDEC_VERSION " (static recorder)");
		return EXIT_SUCCESS;
	}
	if (!strcmp(command, "--help") || !strcmp(command, "-h")) {
		puts("usage: tracedec record|doctor [OPTION...]\n\n"
		     "This is the static recorder. Read its traces with the full program.");
		return EXIT_SUCCESS;
	}
	return cli_error("the static recorder has only the commands record and doctor; copy the "
			 "trace to a machine with the full program for the others");
}

int main(int argc, char **argv)
{
	cli_hold_standard_streams();
	return cli_finish_stdout(run(argc - 1, argv + 1));
}
