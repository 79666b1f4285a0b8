/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The recorder's side of managed runtimes. It follows which processes run one, and lets the
 * runtime's reader (runtime/reader.h) add frames to their events before those are written.
 */
#ifndef CAPTURE_RUNTIMES_RUNTIMES_H
#define CAPTURE_RUNTIMES_RUNTIMES_H

#include "capture/capture.h"

struct runtimes;

/* @sink takes the names of functions, and warnings. Returns NULL if memory ran out. */
struct runtimes *runtimes_new(const struct capture *capture, struct record_sink *sink);
void runtimes_free(struct runtimes *runtimes);

/* These two enclose the records of each drain. */
int runtimes_begin_drain(struct runtimes *runtimes, struct tracedec_error *err);
int runtimes_end_drain(struct runtimes *runtimes, struct tracedec_error *err);

/* Takes any record that is not an event, as it goes into the trace. */
int runtimes_side_band(struct runtimes *runtimes, const struct record *record,
		       struct tracedec_error *err);

/* May give @event another stack, which it allocates in @arena. */
int runtimes_event(struct runtimes *runtimes, struct record *event, struct arena *arena,
		   struct tracedec_error *err);

/* How soon the readers want the next drain, or UINT64_MAX. */
u64 runtimes_drain_interval(const struct runtimes *runtimes);

#endif
