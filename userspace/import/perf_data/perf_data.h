/* SPDX-License-Identifier: GPL-2.0-only */
/* perf.data as a source. */
#ifndef IMPORT_PERF_DATA_PERF_DATA_H
#define IMPORT_PERF_DATA_PERF_DATA_H

#include "trace/input.h"
#include "trace/source.h"

#define PERF_DATA_MAGIC "PERFILE2"

int perf_data_open(struct input *input, struct source **source, struct tracedec_error *err);

#endif
