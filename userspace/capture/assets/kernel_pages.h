/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Saving what a second walk over raw kernel stacks needs: the text, ORC rows and symbol of every
 * function that a word on such a stack points into. The kernel's own chain is not enough, since it
 * may be the thing that is wrong.
 */
#ifndef CAPTURE_ASSETS_KERNEL_PAGES_H
#define CAPTURE_ASSETS_KERNEL_PAGES_H

#include "trace/record.h"

struct kernel_pages;

/*
 * Finds the kernel function that holds @address and sees to it that the trace has its symbol.
 * Returns 1, 0 if there is none, or a negative errno value. Most addresses are no code at all.
 */
typedef int kernel_symbol_fn(void *arg, u64 address, struct kernel_symbol_record *symbol,
			     struct tracedec_error *err);

/* NULL if memory ran out. */
struct kernel_pages *kernel_pages_new(struct record_sink *sink, kernel_symbol_fn *find, void *arg);
void kernel_pages_free(struct kernel_pages *pages);

/* If the kernel's memory cannot be read, that is a note in the trace and not an error. */
int kernel_pages_event(struct kernel_pages *pages, const struct record *event,
		       struct tracedec_error *err);

#endif
