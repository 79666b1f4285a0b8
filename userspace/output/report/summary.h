/* SPDX-License-Identifier: GPL-2.0-only */
/* The head of every report: how much was measured, how much was lost, and how far to trust it. */
#ifndef OUTPUT_REPORT_SUMMARY_H
#define OUTPUT_REPORT_SUMMARY_H

#include "output/json.h"
#include "output/view.h"

/* The verdicts in the order in which they are shown. */
#define NR_SHOWN_VERDICTS 5
extern const enum tracedec_verdict shown_verdicts[NR_SHOWN_VERDICTS];

/* Writes the member "stacks", of counts by verdict. */
void summary_json_verdicts(struct json *json, const u64 *counts);

/* Starts a line of a summary with its topic, such as "Samples". */
void summary_begin_line(FILE *out, const struct view *view, const char *style, const char *topic);

/* Ends a line with "code: message". */
void summary_print_health(FILE *out, const struct tracedec_health *health);

/* Writes the member "health". */
void summary_json_health(struct json *json, const struct tracedec_health *const *health,
			 size_t count);

void summary_print(FILE *out, const struct view *view, const struct tracedec_status *status);

/* The same above a table that has a column for each event with samples. */
void summary_print_for_columns(FILE *out, const struct view *view,
			       const struct tracedec_status *status);

/* Writes the members from "version" to "total". */
void summary_json(struct json *json, const struct view *view, const struct tracedec_status *status);

/* 0 if the view has a weight. Otherwise -ENODATA, with the reason and the way out in @why. */
int summary_explain_empty(const struct view *view, const struct tracedec_status *status,
			  struct tracedec_error *why);

#endif
