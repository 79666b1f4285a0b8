/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracepoint formats that a perf.data file carries. */
#ifndef IMPORT_PERF_DATA_TRACEPOINT_H
#define IMPORT_PERF_DATA_TRACEPOINT_H

#include "import/perf_data/header.h"

/* Names the header's tracepoints, and finds the fields of the scheduler's. */
int perf_tracepoints_read(struct perf_header *header, struct cursor data,
			  struct tracedec_error *err);

/* The value of a field, or 0 if @raw does not hold it. */
u64 perf_field_value(struct perf_field field, struct cursor raw);

#endif
