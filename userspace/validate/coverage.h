/* SPDX-License-Identifier: GPL-2.0-only */
/* Which functions a validation has checked, and why it has not checked the others. */
#ifndef VALIDATE_COVERAGE_H
#define VALIDATE_COVERAGE_H

#include "validate/findings.h"

void coverage_add_checked(struct findings *findings);

/* The strings are copied. */
void coverage_add_unchecked(struct findings *findings, const struct tracedec_module *module,
			    const char *name, const char *reason);

/* Sorts the unchecked functions into the result. */
void coverage_close(struct findings *findings);

#endif
