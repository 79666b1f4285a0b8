/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The callers or the callees of one function, as a tree that starts from it.
 *
 * Recursion is folded by erasing loops: when a path comes back to a function that it has passed,
 * it goes on from there. So every edge is a call that really happened, every stack is counted
 * once, and a tree is no deeper than the number of functions.
 */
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
