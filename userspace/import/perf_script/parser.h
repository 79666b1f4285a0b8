/* SPDX-License-Identifier: GPL-2.0-only */
/* Turning a block of perf script text into events. This runs on the workers. */
#ifndef IMPORT_PERF_SCRIPT_PARSER_H
#define IMPORT_PERF_SCRIPT_PARSER_H

#include "import/perf_script/layout.h"

#define MAX_LISTED_LINES 10

/**
 * struct script_stats - the counts of a block of text, apart from its events
 * @lines: how many it has
 * @skipped: how many of them could not be parsed
 * @first_skipped: the numbers of the first of those, from 1
 * @excerpt: the start of the very first
 * @lost: samples that perf says it lost
 * @last_time: of the last event
 * @cut: it ends in the middle of a line
 */
struct script_stats {
	u64 lines;
	u64 skipped;
	u64 first_skipped[MAX_LISTED_LINES];
	char excerpt[64];
	u64 lost;
	u64 last_time;
	bool cut;
};

/* Each worker has one. */
struct script_parser;

/* NULL if memory ran out. */
struct script_parser *script_parser_new(const struct script_layout *layout);
void script_parser_free(struct script_parser *parser);

/* @text starts with an event or with the file, and ends with one of them. */
int script_parse(struct script_parser *parser, struct strview text, struct script_stats *stats,
		 struct record_sink *sink, struct tracedec_error *err);

#endif
