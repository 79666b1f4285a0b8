// SPDX-License-Identifier: GPL-2.0-only
#include "cli/weight_options.h"

int cli_weights_option(struct cli_weights *weights, int opt)
{
	static const char *const times[] = { "cpu", "blocked", "wall", "runnable", NULL };
	static const char *const weight_names[] = { "samples", "period", "value", NULL };

	switch (opt) {
	case OPT_TIME:
		weights->time_given = true;
		return cli_parse_choice("--time", optarg, times, &weights->opts.time);
	case OPT_WEIGHT:
		weights->opts.flags |= TRACEDEC_VIEW_UNWEIGHTED;
		return cli_parse_choice("--weight", optarg, weight_names, &weights->opts.weight);
	default:
		weights->opts.flags |= TRACEDEC_VIEW_WAKERS;
		return 0;
	}
}

int cli_weights_finish(struct cli_weights *weights)
{
	struct tracedec_view_opts *opts = &weights->opts;

	opts->size = sizeof(*opts);
	if (opts->flags & TRACEDEC_VIEW_WAKERS &&
	    (opts->time == TRACEDEC_TIME_CPU || opts->time == TRACEDEC_TIME_RUNNABLE)) {
		if (weights->time_given)
			return cli_error(
				"only waits have wakers; use --time blocked or --time wall");
		opts->time = TRACEDEC_TIME_BLOCKED;
	}
	if (opts->by == TRACEDEC_BY_CONTEXT && opts->time != TRACEDEC_TIME_CPU)
		return cli_error("only samples have a context; drop --by, or use --time cpu");
	if (opts->weight == TRACEDEC_WEIGHT_PERIOD && opts->time != TRACEDEC_TIME_CPU)
		return cli_error("only samples have a period; drop --weight, or use --time cpu");
	if (opts->weight == TRACEDEC_WEIGHT_VALUE && opts->time != TRACEDEC_TIME_CPU)
		return cli_error("only samples have a value; drop --weight, or use --time cpu");
	return 0;
}

u32 cli_open_flags_for(enum tracedec_by by)
{
	switch (by) {
	case TRACEDEC_BY_LINE:
		return TRACEDEC_OPEN_INLINE;
	case TRACEDEC_BY_CPU:
		return TRACEDEC_OPEN_CPUS;
	case TRACEDEC_BY_CONTEXT:
		return TRACEDEC_OPEN_IDLE;
	default:
		return 0;
	}
}

int cli_parse_by(const char *text, u32 *by)
{
	static const char *const names[] = { "function", "module",  "thread", "process",
					     "cgroup",	 "jit",	    "line",   "comm",
					     "cpu",	 "context", NULL };

	return cli_parse_choice("--by", text, names, by);
}
