/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The rows of "--by jit": a region of a process under one module name, and "[not JIT]". A row's
 * total has the stacks whose innermost JIT frame is in it, and its self those that end there.
 */
#ifndef OUTPUT_REPORT_REGIONS_H
#define OUTPUT_REPORT_REGIONS_H

#include "output/json.h"
#include "output/report/rows.h"

/* Adds the rows in no order. Returns false if memory ran out. */
bool regions_sum(struct rows *rows, const struct view *view);

void regions_print(FILE *out, const struct view *view, const struct rows *rows);

/* Writes the members that such a row has beyond those of any other. */
void regions_json(struct json *json, const struct row *row);

#endif
