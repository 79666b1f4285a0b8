/* SPDX-License-Identifier: GPL-2.0-only */
/* Which functions a validation has checked, and why it has not checked the others. */
#ifndef VALIDATE_COVERAGE_H
#define VALIDATE_COVERAGE_H

#include "validate/findings.h"

struct seen_function {
	const struct image *image;
	u64 start;
	bool is_checked;
};

struct seen_image {
	struct image *image;
	const struct tracedec_module *module;
};

void coverage_add_checked(struct findings *findings);

/* The strings are copied. */
void coverage_add_unchecked(struct findings *findings, const struct tracedec_module *module,
			    const char *name, const char *reason);

/* With --coverage, notes that a function of a file has run. @module must be interned. */
void coverage_add_seen(struct findings *findings, const struct tracedec_module *module,
		       struct image *image, u64 function_start, bool is_checked);

/* Then counts all the functions of those files. @reason is for the ones that have not run. */
void coverage_count_seen(struct findings *findings, const char *reason);

/* Sorts the unchecked functions into the result. */
void coverage_close(struct findings *findings);

#endif
