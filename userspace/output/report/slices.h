/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace cut into slices of time, at marks or at even intervals, with a profile of each. */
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
	const struct tracedec_profile *profile;
};

/* It starts zeroed. Call slices_free() even after a failure. */
struct slices {
	struct marks marks; /* empty with an interval */
	ARRAY(u64) mark_times;
	ARRAY(struct slice) all;
	struct accumulator *accumulator; /* owns the profiles */
	const struct tracedec_profile *whole;
	u64 samples; /* in all slices together */
};

/* Consumes the events of a session. */
int slices_read(struct slices *slices, struct tracedec_session *session,
		const struct tracedec_view_opts *opts, struct tracedec_error *err);
void slices_free(struct slices *slices);

#endif
