// SPDX-License-Identifier: GPL-2.0-only
/* tracedec doctor */
#include <tracedec/doctor.h>

#include "cli/commands.h"
#include "cli/options.h"

static const char usage[] =
	"usage: tracedec doctor [--json]\n\n"
	"Runs a short capture on each back end, and says what works and how to fix what does not.\n"
	"The status is 1 if nothing can be recorded, or if a back end or the PMU is at fault.\n"
	"      --json             print one JSON object\n";

static const struct option options[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "json", no_argument, NULL, OPT_COMMAND },
	{},
};

static int take_option(void *flags, int opt)
{
	*(u32 *)flags |= TRACEDEC_DIAGNOSIS_JSON;
	return 0;
}

int cmd_doctor(int argc, char **argv)
{
	static const struct cli_syntax syntax = { usage, ":h", options, take_option };
	struct tracedec_diagnosis *diagnosis;
	struct tracedec_error err;
	u32 flags = 0;
	int status = cli_read_options(&syntax, argc, argv, &flags);

	if (status)
		return status;
	if (optind < argc)
		return cli_error("doctor takes no operand, but got \"%s\"", argv[optind]);
	if (tracedec_doctor(&diagnosis, &err))
		return cli_fail(&err);
	status = diagnosis->nr_faults ? EXIT_FAULT : EXIT_SUCCESS;
	if (tracedec_diagnosis_print(diagnosis, flags, stdout, &err))
		status = cli_fail(&err);
	tracedec_diagnosis_free(diagnosis);
	return status;
}
