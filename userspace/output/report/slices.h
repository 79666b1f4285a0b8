/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace cut into slices of time, at marks or at even intervals. */
#ifndef OUTPUT_REPORT_SLICES_H
#define OUTPUT_REPORT_SLICES_H

#include "output/report/marks.h"
#include "output/view.h"

struct slice {
	const char *label;
	u64 start_ns;
	u64 end_ns;
	u64 realtime_ns; /* CLOCK_REALTIME at its start, or 0 */
	u64 traced_ns; /* the part of it that the trace covers */
	u64 bucket;
	u64 samples;
	u64 weight; /* in the view; only between even intervals */
};

/* The profile of one slice. With thousands of threads, those of all slices would not fit in memory. */
struct slice_profile {
	const struct slice *slice;
	const struct tracedec_profile *profile;
	struct aggregate *aggregate;
};

/* It starts zeroed. Call slices_free() even after a failure. */
struct slices {
	struct marks marks; /* empty with an interval */
	ARRAY(u64) mark_times;
	ARRAY(struct slice) all;
	struct accumulator *accumulator; /* owns @whole */
	const struct tracedec_profile *whole;
	u64 samples; /* in all slices together */
};

/* Consumes the events of a session. */
int slices_read(struct slices *slices, struct tracedec_session *session,
		const struct tracedec_view_opts *opts, struct tracedec_error *err);
void slices_free(struct slices *slices);

/* Call slice_profile_free() even after a failure. */
int slice_profile_init(struct slice_profile *sum, const struct slices *slices,
		       const struct slice *slice, struct tracedec_error *err);
void slice_profile_free(struct slice_profile *sum);

#endif
