/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The functions of code that has neither symbols nor unwind rules, such as stripped assembly. Their
 * bounds are read from the instructions. They only group findings, so a wrong bound causes none.
 */
#ifndef VALIDATE_STRIPPED_FUNCTIONS_H
#define VALIDATE_STRIPPED_FUNCTIONS_H

#include "arch/arch.h"
#include "base/array.h"
#include "image/image.h"

/* The stretches of such code that have been divided. A zeroed one is empty. */
struct stripped_functions {
	ARRAY(struct stripped_region) regions;
	bool failed; /* memory ran out */
};

struct stripped_function {
	u64 start;
	u64 end;
	bool is_startup; /* from the files that compilers link into everything, such as crtbegin.o */
	bool holds_data; /* some of its bytes are no instruction */
};

/* The function around @address, at which image_symbol() finds nothing. */
struct stripped_function stripped_function_at(struct stripped_functions *cache,
					      const struct arch *arch, struct image *image,
					      u64 address);

/* Visits the functions between two addresses. Returns the first result that is not 0, or -ENOMEM. */
int stripped_functions_each(const struct arch *arch, struct image *image, u64 start, u64 end,
			    int (*visit)(void *arg, const struct stripped_function *function),
			    void *arg);

void stripped_functions_free(struct stripped_functions *cache);

#endif
