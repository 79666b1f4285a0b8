// SPDX-License-Identifier: GPL-2.0-only
#include "cli/output.h"
#include "cli/table_options.h"
#include "cli/weight_options.h"

int cli_table_option(struct tracedec_view_opts *opts, int opt)
{
	static const char *const columns[] = { "self", "total", NULL };
	u32 column;
	u64 limit;

	switch (opt) {
	case OPT_BY:
		return cli_parse_by(optarg, &opts->by);
	case OPT_CALLERS:
		opts->callers = optarg;
		return 0;
	case OPT_CALLEES:
		opts->callees = optarg;
		return 0;
	case OPT_SORT:
		if (cli_parse_choice("--sort", optarg, columns, &column))
			return EXIT_UNUSABLE;
		opts->flags &= ~TRACEDEC_VIEW_SORT_TOTAL;
		opts->flags |= column ? TRACEDEC_VIEW_SORT_TOTAL : 0;
		return 0;
	case OPT_LIMIT:
		if (cli_parse_number("--limit", optarg, 1, UINT32_MAX, &limit))
			return EXIT_UNUSABLE;
		opts->limit = limit;
		return 0;
	case OPT_ALL:
		opts->flags |= TRACEDEC_VIEW_ALL;
		return 0;
	case OPT_JSON:
		opts->flags |= TRACEDEC_VIEW_JSON;
		return 0;
	default:
		return EXIT_UNUSABLE;
	}
}

int cli_table_check(const struct tracedec_view_opts *opts)
{
	if (opts->callers && opts->callees)
		return cli_error("a report has one tree; give --callers or --callees");
	if ((opts->callers || opts->callees) && opts->by != TRACEDEC_BY_FUNCTION)
		return cli_error("a tree is made of functions; drop --by");
	return 0;
}

void cli_set_color_and_width(struct tracedec_view_opts *opts)
{
	if (cli_wants_color())
		opts->flags |= TRACEDEC_VIEW_COLOR;
	if (!(opts->flags & TRACEDEC_VIEW_ALL))
		opts->width = cli_terminal_width();
}
