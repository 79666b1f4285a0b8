/* SPDX-License-Identifier: GPL-2.0-only */
/* Writing the kernel symbols that events touch. All of them would outweigh a short trace. */
#ifndef CAPTURE_ASSETS_KERNEL_NAMES_H
#define CAPTURE_ASSETS_KERNEL_NAMES_H

#include "trace/record.h"

struct kernel_names;

struct kernel_names *kernel_names_new(struct record_sink *sink);
void kernel_names_free(struct kernel_names *names);

/*
 * Gets ready for the first address, perhaps in the background. With @listed it reads the whole list
 * of symbols in any case, as kernel_names_find() needs.
 */
void kernel_names_prepare(struct kernel_names *names, bool listed);

/* Writes the symbols of a stack with the time @now, or notes its addresses for the flush. */
int kernel_names_touch(struct kernel_names *names, const struct raw_stack *stack, u64 now,
		       struct tracedec_error *err);

/* Is the list fresh enough for the noted addresses? If not, it is being read. Or -ENOMEM. */
int kernel_names_ready(struct kernel_names *names);

/* Waits until the list is fresh enough. Returns 0 or -ENOMEM. */
int kernel_names_update(struct kernel_names *names);

/* After an update: looks an address up, and writes its symbol if it is new. Returns 1 if found. */
int kernel_names_find(struct kernel_names *names, u64 address, u64 now,
		      struct kernel_symbol_record *found, struct tracedec_error *err);

/* The same, but only as much of the function as is surely in its own module. */
int kernel_names_find_code(struct kernel_names *names, u64 address, u64 now,
			   struct kernel_symbol_record *found, struct tracedec_error *err);

/* Writes the symbols of the noted addresses that the trace does not have yet. */
int kernel_names_flush(struct kernel_names *names, u64 now, struct tracedec_error *err);

#endif
