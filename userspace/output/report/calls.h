/* SPDX-License-Identifier: GPL-2.0-only */
/* The call tree of one function, as text and as JSON. */
#ifndef OUTPUT_REPORT_CALLS_H
#define OUTPUT_REPORT_CALLS_H

#include "output/json.h"
#include "output/view.h"

struct calls;

/* Of the function that the view's options name. */
int calls_new(const struct view *view, struct calls **result, struct tracedec_error *err);
void calls_free(struct calls *calls);

void calls_print(FILE *out, const struct calls *calls);

/* Writes the member "callers" or "callees". */
void calls_json(struct json *json, const struct calls *calls);

#endif
