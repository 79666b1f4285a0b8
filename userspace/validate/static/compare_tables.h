/* SPDX-License-Identifier: GPL-2.0-only */
/* Comparing two unwind tables of one function, which needs no emulation. */
#ifndef VALIDATE_STATIC_COMPARE_TABLES_H
#define VALIDATE_STATIC_COMPARE_TABLES_H

#include "validate/static/flow.h"

/* Finds the first place where the two disagree on the CFA, the return address or the frame pointer. */
bool tables_differ(const struct arch *arch, const struct function_rows *first,
		   const struct function_rows *second, struct flow_blame *difference);

#endif
