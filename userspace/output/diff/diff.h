/* SPDX-License-Identifier: GPL-2.0-only */
/* A diff, as its writers see it. */
#ifndef OUTPUT_DIFF_DIFF_H
#define OUTPUT_DIFF_DIFF_H

#include "output/diff/changes.h"
#include "output/json.h"

struct tracedec_diff {
	struct tracedec_view_opts opts;
	bool absolute;
	struct runs runs;

	/* diff_finish() makes the rest, and points the stacks of the runs to @tree. */
	bool finished;
	struct tracedec_error failure;
	struct labels labels;
	struct tree tree;
	struct changes functions;
	struct changes calls; /* if the options name a function */
	ARRAY(const struct tracedec_change *) list;
};

/* Matches and compares the runs. Later calls repeat its result. */
int diff_finish(struct tracedec_diff *diff, struct tracedec_error *err);

/* The self weight of each node of @tree on one side, for the caller to free, or NULL. */
u64 *diff_node_weights(const struct tracedec_diff *diff, u8 side);

/* Writes all the members of the report in JSON. */
void diff_json(struct json *json, const struct tracedec_diff *diff);

#endif
