/* SPDX-License-Identifier: GPL-2.0-only */
/* The modules and functions that a validation is about: --module and --function. */
#ifndef VALIDATE_SELECTION_H
#define VALIDATE_SELECTION_H

#include <tracedec/validate.h>

#include "base/array.h"
#include "base/buffer.h"

/* An empty list selects everything. The names are the caller's. */
struct selection {
	ARRAY(const char *) modules;
	ARRAY(const char *) functions;
};

/* Fills in a zeroed selection. Returns false if memory ran out. */
bool selection_init(struct selection *selection, const struct tracedec_validate_opts *opts);
void selection_free(struct selection *selection);

static inline bool selection_is_narrowed(const struct selection *selection)
{
	return selection->modules.count || selection->functions.count;
}

/* Does one argument of --module or --function name this one? */
bool selection_names_module(const char *wanted, const struct tracedec_module *module);
bool selection_names_function(const char *wanted, const char *function);

bool selection_has_module(const struct selection *selection, const struct tracedec_module *module);
bool selection_has_function(const struct selection *selection, const char *function);

/* Appends " in the function f in the modules a, b", or nothing. */
void selection_describe(const struct selection *selection, struct buffer *out);

#endif
