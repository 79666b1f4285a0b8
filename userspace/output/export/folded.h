/* SPDX-License-Identifier: GPL-2.0-only */
/* Writing a tree as folded stacks. */
#ifndef OUTPUT_EXPORT_FOLDED_H
#define OUTPUT_EXPORT_FOLDED_H

#include "output/tree.h"

/*
 * Writes a line for each node that has a weight of its own. The labels are in the style
 * LABEL_FOLDED. With @first_column, which is by node, a line has that part of the weight and then
 * the rest.
 */
int folded_write(const struct tree *tree, const u64 *first_column, FILE *out,
		 struct tracedec_error *err);

#endif
