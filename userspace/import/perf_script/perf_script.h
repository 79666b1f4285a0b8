/* SPDX-License-Identifier: GPL-2.0-only */
/* perf script text as a source. */
#ifndef IMPORT_PERF_SCRIPT_PERF_SCRIPT_H
#define IMPORT_PERF_SCRIPT_PERF_SCRIPT_H

#include "trace/input.h"
#include "trace/source.h"

/* If the input is no such text, the error says what it is. */
int script_open(struct input *input, struct source **source, struct tracedec_error *err);

#endif
