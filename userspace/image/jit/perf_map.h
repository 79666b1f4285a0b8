/* SPDX-License-Identifier: GPL-2.0-only */
/* A perf map: lines of "START SIZE name", the numbers in hexadecimal. It has no times. */
#ifndef IMAGE_JIT_PERF_MAP_H
#define IMAGE_JIT_PERF_MAP_H

#include "base/cursor.h"
#include "trace/record.h"

#define MAX_JIT_NAME_SIZE (64 * KIB)

/*
 * Parses @line, a string without its newline, into the start, size and name of @jit. The name is
 * cut out in place. Returns 1, 0 for a blank line, or -EINVAL.
 */
int perf_map_parse(char *line, struct jit_record *jit);

#endif
