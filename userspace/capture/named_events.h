/* SPDX-License-Identifier: GPL-2.0-only */
/* The events that a caller's options name: checked against each other and the target, and parsed. */
#ifndef CAPTURE_NAMED_EVENTS_H
#define CAPTURE_NAMED_EVENTS_H

#include "capture/capture.h"

/* On success the caller owns the events. */
int named_events_parse(const struct capture *capture, const struct tracedec_record_opts *opts,
		       struct event *events[TRACEDEC_MAX_EVENTS], size_t *count,
		       struct tracedec_error *err);

#endif
