/* SPDX-License-Identifier: GPL-2.0-only */
/* The events of a recording side by side: one table, in which each has its own columns and unit. */
#ifndef OUTPUT_REPORT_EVENT_COLUMNS_H
#define OUTPUT_REPORT_EVENT_COLUMNS_H

#include "output/json.h"
#include "output/report/rows.h"

struct event_column {
	struct view view;
	struct rows rows;
};

/* A zeroed one is empty. @lines has the rows that are the same in each column, heaviest first. */
struct event_columns {
	ARRAY(struct event_column) columns;
	ARRAY(struct column_line) lines;
};

/* Sums the profile of @view and its others. Call event_columns_free() even after a failure. */
int event_columns_sum(struct event_columns *columns, const struct view *view, enum tracedec_by by,
		      struct tracedec_error *err);
void event_columns_free(struct event_columns *columns);

void event_columns_print(FILE *out, const struct event_columns *columns, enum tracedec_by by);
void event_columns_json(struct json *json, const struct event_columns *columns,
			enum tracedec_by by);

#endif
