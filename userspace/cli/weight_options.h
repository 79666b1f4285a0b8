/* SPDX-License-Identifier: GPL-2.0-only */
/* The options that choose what a view counts. Each function returns an exit status. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include <tracedec/views.h>

#include "cli/options.h"

enum {
	OPT_TIME = OPT_MEASURE,
	OPT_WEIGHT,
	OPT_WAKERS,
};

/* clang-format off */
#define MEASURE_OPTIONS \
	{ "time", required_argument, NULL, OPT_TIME }, \
	{ "weight", required_argument, NULL, OPT_WEIGHT }, \
	{ "wakers", no_argument, NULL, OPT_WAKERS }
/* clang-format on */

#define MEASURE_HELP                                                                            \
	"      --time KIND        cpu (samples; the default), blocked or wall (microseconds)\n" \
	"      --weight WHAT      count CPU time in samples (the default) or by their period\n" \
	"      --wakers           show who ended each wait; blocked time unless --time is wall\n"

/* Starts zeroed. */
struct cli_measure {
	struct tracedec_view_opts opts;
	bool time_given;
};

int cli_measure_option(struct cli_measure *measure, int opt);

/* Checks the options against each other, and completes @opts. */
int cli_measure_finish(struct cli_measure *measure);

int cli_parse_by(const char *text, u32 *by);

#endif
