/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Why one slice took longer than usual.
 *
 * The stacks of the slice and of the usual slices go into one tree, by thread name, state and user
 * frames. An excess is the time that a node has beyond the usual, less what its children account
 * for. So a slow function is reported when its time is spread over many callees, and otherwise the
 * callee is. The JSON report lists the excesses as "causes".
 */
#ifndef OUTPUT_REPORT_SLICE_DIFF_H
#define OUTPUT_REPORT_SLICE_DIFF_H

#include "output/report/slices.h"

#define MAX_EXCESSES 4

struct excess {
	const char *thread;
	const char *state; /* "ran", "waited" or "was runnable" */
	const struct tracedec_stack *stack; /* or NULL */
	const char *incomplete; /* the label above @stack, or NULL */
	const char *waker; /* or NULL */
	u64 amount;
};

struct slice_diff {
	struct excess items[MAX_EXCESSES]; /* the largest first */
	u32 count;
};

/* Whether an excess is in nanoseconds. If the trace knows no durations it is in samples. */
bool slice_diff_is_timed(const struct tracedec_profile *whole);

/* Compares @sum with the mean of the slices @usual. */
int slice_diff_compute(struct slice_diff *diff, const struct slice_profile *sum,
		       const struct slice_profile *usual, size_t nr_usual, bool timed,
		       struct tracedec_error *err);

#endif
