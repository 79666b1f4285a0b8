/* SPDX-License-Identifier: GPL-2.0-only */
/* The options that choose the rows of a table or a tree. Each function returns an exit status. */
#ifndef CLI_TABLE_OPTIONS_H
#define CLI_TABLE_OPTIONS_H

#include <tracedec/views.h>

#include "cli/options.h"

enum {
	OPT_BY = OPT_TABLE,
	OPT_CALLERS,
	OPT_CALLEES,
	OPT_SORT,
	OPT_LIMIT,
	OPT_ALL,
	OPT_JSON,
	OPT_TABLE_END = OPT_CAPTURE - 1,
};

/* clang-format off */
#define TABLE_OPTIONS \
	{ "by", required_argument, NULL, OPT_BY }, \
	{ "callers", required_argument, NULL, OPT_CALLERS }, \
	{ "callees", required_argument, NULL, OPT_CALLEES }, \
	{ "sort", required_argument, NULL, OPT_SORT }, \
	{ "limit", required_argument, NULL, OPT_LIMIT }, \
	{ "all", no_argument, NULL, OPT_ALL }, \
	{ "json", no_argument, NULL, OPT_JSON }
/* clang-format on */

/* Each command describes its own values of --by. */
#define TABLE_HELP                                                                          \
	"      --callers NAME     the tree of a function's callers\n"                       \
	"      --callees NAME     the tree of what a function calls\n"                      \
	"      --sort COLUMN      self (the default) or total\n"                            \
	"      --limit N          show N rows of a table, or about N functions of a tree\n" \
	"      --all              show every row and branch, and cut no name\n"             \
	"      --json             write JSON, which has every row\n"

int cli_table_option(struct tracedec_view_opts *opts, int opt);

/* Checks the options against each other. */
int cli_table_check(const struct tracedec_view_opts *opts);

/* Sets the colours and the width for standard output. */
void cli_set_color_and_width(struct tracedec_view_opts *opts);

#endif
