/* SPDX-License-Identifier: GPL-2.0-only */
/* The options that choose what a view counts. Each function returns an exit status. */
#ifndef CLI_WEIGHT_OPTIONS_H
#define CLI_WEIGHT_OPTIONS_H

#include <tracedec/views.h>

#include "cli/options.h"

enum {
	OPT_TIME = OPT_WEIGHTS,
	OPT_WEIGHT,
	OPT_WAKERS,
};

/* clang-format off */
#define WEIGHT_OPTIONS \
	{ "time", required_argument, NULL, OPT_TIME }, \
	{ "weight", required_argument, NULL, OPT_WEIGHT }, \
	{ "wakers", no_argument, NULL, OPT_WAKERS }
/* clang-format on */

#define WEIGHT_HELP                                                                                          \
	"      --time KIND        cpu (samples; the default), or blocked, runnable or wall (microseconds)\n" \
	"      --weight WHAT      period: count the events; samples: count each sample alike;\n"             \
	"                         value: sum what record --value stored. By default the samples\n"           \
	"                         are shared out by period, and a probe's hits are counted\n"                \
	"      --wakers           show who ended each wait; blocked time unless --time is wall\n"

#define BY_HELP                                                                                       \
	"      --by WHAT          function (default), line, module, thread, process, comm, cgroup,\n" \
	"                         cpu, context or jit\n"

/* It starts zeroed. */
struct cli_weights {
	struct tracedec_view_opts opts;
	bool time_given;
};

int cli_weights_option(struct cli_weights *weights, int opt);

/* Checks the options against each other, and completes @opts. */
int cli_weights_finish(struct cli_weights *weights);

int cli_parse_by(const char *text, u32 *by);

/* The TRACEDEC_OPEN_* that such weights need. */
static inline u32 cli_open_flags_for_weight(enum tracedec_weight weight)
{
	return weight == TRACEDEC_WEIGHT_VALUE ? TRACEDEC_OPEN_VALUES : 0;
}

/* The TRACEDEC_OPEN_* that such rows need. */
u32 cli_open_flags_for(enum tracedec_by by);

#endif
