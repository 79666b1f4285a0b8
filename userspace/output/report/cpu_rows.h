/* SPDX-License-Identifier: GPL-2.0-only */
/* The rows of "--by cpu" and of "--by context". */
#ifndef OUTPUT_REPORT_CPU_ROWS_H
#define OUTPUT_REPORT_CPU_ROWS_H

#include "output/report/rows.h"

/* These add the rows in no order, and return false if memory ran out. */
bool cpu_rows_sum(struct rows *rows, const struct view *view);
bool context_rows_sum(struct rows *rows, const struct view *view);

/* Says which contexts this trace cannot tell apart, if any. */
void context_rows_print_limits(FILE *out, const struct view *view);

#endif
