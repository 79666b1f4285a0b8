/* SPDX-License-Identifier: GPL-2.0-only */
/* A range that is given in times of day becomes one in nanoseconds when the trace's start is known. */
#ifndef SESSION_TIME_RANGE_H
#define SESSION_TIME_RANGE_H

#include <tracedec/session.h>

#include "base/error.h"

/* Checks the range as far as that is possible without the trace. */
int time_range_check(const struct tracedec_open_opts *opts, struct tracedec_error *err);

/* Sets @from_ns and @to_ns from the times of day, if any. @realtime is that of the start, or 0. */
int time_range_resolve(struct tracedec_open_opts *opts, u64 realtime, struct tracedec_error *err);

/* Fails if the trace, which has ended, did so before the time of day at which the range starts. */
int time_range_check_end(const struct tracedec_open_opts *opts,
			 const struct tracedec_status *status, struct tracedec_error *err);

#endif
