/* SPDX-License-Identifier: GPL-2.0-only */
/* The runs of a diff: what is kept of each profile once its session is closed. */
#ifndef OUTPUT_DIFF_RUNS_H
#define OUTPUT_DIFF_RUNS_H

#include "output/diff/significance.h"
#include "output/tree.h"

struct run_stack {
	u32 node; /* of &runs.tree */
	u32 below_self; /* as entry_frames_below_self() */
	struct weight_sum sum;
};

struct diff_run {
	const char *name;
	u8 side;
	u64 samples;
	u64 lost;
	u64 duration_ns;
	u64 total;
	u64 incomplete; /* the weight of the stacks that have a gap or no root */
	ARRAY(struct run_stack) stacks;
	ARRAY(struct tracedec_health) health;
};

struct diff_module {
	const char *name;
	const char *build_id; /* in the first run that has the module */
	bool rebuilt; /* another run has another build of it */
	u8 sides; /* a bit for each side that has it */
};

struct runs {
	ARRAY(struct diff_run) all;
	ARRAY(struct diff_module) modules;
	const char *event; /* NULL unless samples are compared */
	const char *unit; /* as in a view, or "ns" */
	struct labels labels;
	struct tree tree; /* the stacks of all runs, under the names of their threads */
	struct arena strings;
};

/* It starts zeroed. Call runs_free() even after a failure. */
int runs_init(struct runs *runs, struct tracedec_error *err);
void runs_free(struct runs *runs);

int runs_add(struct runs *runs, u8 side, const char *name, const struct view *view,
	     const struct tracedec_status *status, struct tracedec_error *err);

struct diff_module *runs_find_module(const struct runs *runs, const char *name);

/* The totals of one side. Only its numbers are set. */
struct diff_run runs_sum_side(const struct runs *runs, u8 side, unsigned int *count);

#endif
