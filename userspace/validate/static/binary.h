/* SPDX-License-Identifier: GPL-2.0-only */
/* Checking every function of one binary, in batches on a pool of workers. */
#ifndef VALIDATE_STATIC_BINARY_H
#define VALIDATE_STATIC_BINARY_H

#include "base/pool.h"
#include "validate/findings.h"

/* Returns 1, 0 if @image has no unwind table and so nothing was added, or a negative errno value. */
int binary_check(struct findings *findings, struct pool *pool, unsigned int nr_workers,
		 struct image *image, const struct tracedec_module *module,
		 struct tracedec_error *err);

/* Adds the functions that have a symbol and no rule; binary_check() does that for its own. */
int binary_add_functions_without_rule(struct findings *findings, struct image *image,
				      const struct tracedec_module *module,
				      struct tracedec_error *err);

#endif
