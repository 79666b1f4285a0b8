/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The report's section on slices: how they are distributed, which stand out, and why. Slices between
 * marks are ranked by their length, and even intervals by their weight in the view.
 */
#ifndef OUTPUT_REPORT_SLOW_SLICES_H
#define OUTPUT_REPORT_SLOW_SLICES_H

#include "output/report/slice_diff.h"
#include "output/json.h"

struct ranked_slice {
	const struct slice *slice;
	u64 score;
};

/* It starts zeroed. Call slow_slices_free() even after a failure. */
struct slow_slices {
	const struct view *view;
	const struct slices *slices;
	ARRAY(struct ranked_slice) all; /* those that the trace covers, the highest score first */
	ARRAY(struct slice_diff) diffs; /* of the first of them */
	bool timed;
};

int slow_slices_init(struct slow_slices *slow, const struct view *view, const struct slices *slices,
		     struct tracedec_error *err);
void slow_slices_free(struct slow_slices *slow);

void slow_slices_print(FILE *out, const struct slow_slices *slow);

/* Writes the members "slices", "unsliced" and "slowest". */
int slow_slices_json(struct json *json, const struct slow_slices *slow, struct tracedec_error *err);

#endif
