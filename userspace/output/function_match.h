/* SPDX-License-Identifier: GPL-2.0-only */
/* How well a function fits the name that a user gave. */
#ifndef OUTPUT_FUNCTION_MATCH_H
#define OUTPUT_FUNCTION_MATCH_H

#include "output/labels.h"

enum function_match {
	MATCH_NONE,
	MATCH_PART,
	MATCH_WHOLE, /* but for parameters or a place */
};

/* Sets @size to that of the name without the parameters or the place that follow the match. */
enum function_match function_match(const struct label *label, const char *wanted, size_t *size);

#endif
