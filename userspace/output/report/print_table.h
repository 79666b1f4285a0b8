/* SPDX-License-Identifier: GPL-2.0-only */
/* Rows as a table of text, which says how much it leaves out, and as JSON, which leaves out none. */
#ifndef OUTPUT_REPORT_PRINT_TABLE_H
#define OUTPUT_REPORT_PRINT_TABLE_H

#include "output/json.h"
#include "output/report/rows.h"

#define DEFAULT_TABLE_ROWS 40
#define MAX_MODULE_WIDTH 32

/* Without @scheduled the trace has no context switches, and their columns are left out. */
void rows_print(FILE *out, const struct view *view, const struct rows *rows, enum tracedec_by by,
		bool scheduled);

/* The heading of the column of names. */
const char *rows_heading(enum tracedec_by by);

/* Writes the member "rows". */
void rows_json(struct json *json, const struct rows *rows, enum tracedec_by by);

/* Writes the members that hold a row's time by the scheduler. */
void row_json_times(struct json *json, const struct tracedec_row *row);

#endif
