/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading several files of one recording, such as those of a rotation, as one trace.
 *
 * Where a file starts at the end of the one before, its checkpoint says nothing new and is skipped.
 * Where time is missing between two, every thread ends there and starts anew from the checkpoint.
 */
#ifndef TRACE_TDC_ROTATED_TRACE_H
#define TRACE_TDC_ROTATED_TRACE_H

#include "trace/source.h"

/* The files are @first and those of @others, which ends with NULL. Their order does not matter. */
int rotated_trace_open(const char *first, const char *const *others, struct source **source,
		       struct tracedec_error *err);

#endif
