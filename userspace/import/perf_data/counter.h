/* SPDX-License-Identifier: GPL-2.0-only */
/* Describing perf's events as counters. */
#ifndef IMPORT_PERF_DATA_COUNTER_H
#define IMPORT_PERF_DATA_COUNTER_H

#include "import/perf_data/header.h"

/* Is it perf's placeholder, which carries side band and is never sampled? */
bool perf_event_is_dummy(const struct perf_event *event);

/* Describes an event, and names it if the file has not. */
int perf_counter_describe(struct perf_header *header, struct perf_event *event,
			  struct counter_record *counter, struct tracedec_error *err);

#endif
