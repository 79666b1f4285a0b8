/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Why one slice took longer than usual.
 *
 * Its stacks and the usual ones go into one tree, by thread name, state and user frames. A cause is
 * a node that has much more time than usual, less what its own children account for. So the cause
 * is the slow function when its time is spread over many callees, and the callee when it is not.
 */
#ifndef OUTPUT_REPORT_SLICE_DIFF_H
#define OUTPUT_REPORT_SLICE_DIFF_H

#include "output/report/slices.h"

#define MAX_CAUSES 4

struct cause {
	const char *thread;
	const char *state; /* "ran", "waited" or "was runnable" */
	const struct tracedec_stack *stack; /* or NULL */
	const char *waker; /* or NULL */
	u64 excess;
};

struct slice_diff {
	struct cause items[MAX_CAUSES]; /* the largest first */
	u32 count;
};

/* Whether an excess is in nanoseconds. If the trace knows no durations it is in samples. */
bool slice_diff_is_timed(const struct tracedec_profile *whole);

/* Compares @slice with the mean of the slices @usual. */
int slice_diff_compute(struct slice_diff *causes, const struct slice *slice,
		       const struct slice *const *usual, size_t nr_usual, bool timed,
		       struct tracedec_error *err);

#endif
