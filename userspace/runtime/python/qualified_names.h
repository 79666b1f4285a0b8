/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Before 3.11 a code object has only its plain name, and a frame does not refer to its function. The
 * qualified name is in the function, or follows the code among the constants of the code around it.
 * Both are found by a search from the frame's globals.
 */
#ifndef RUNTIME_PYTHON_QUALIFIED_NAMES_H
#define RUNTIME_PYTHON_QUALIFIED_NAMES_H

#include "base/table.h"
#include "runtime/python/layout.h"

/* The objects that searches have come to, so that each is read once. */
struct python_qualified_names {
	struct table objects;
};

void python_qualified_names_init(struct python_qualified_names *names);
void python_qualified_names_free(struct python_qualified_names *names);

/* Sets *@string to a str that may be the qualified name of @code, or to 0. Returns 0 or -ENOMEM. */
int python_qualified_names_find(struct python_qualified_names *names,
				struct runtime_process *process, const struct python_layout *layout,
				u64 globals, u64 code, u64 *string);

#endif
