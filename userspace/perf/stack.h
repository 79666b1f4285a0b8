/* SPDX-License-Identifier: GPL-2.0-only */
/* The call chain, registers and stack bytes of a perf sample, as a struct raw_stack. */
#ifndef PERF_STACK_H
#define PERF_STACK_H

#include <linux/perf_event.h>

#include "arch/arch.h"
#include "base/arena.h"
#include "base/cursor.h"
#include "trace/record.h"

#define PERF_STACK_SAMPLE_TYPE \
	(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/**
 * struct perf_layout - what the samples of this machine hold
 * @arch: the machine
 * @regs_mask: for sample_regs_user
 * @max_stack: the entries at which the kernel cuts a chain
 */
struct perf_layout {
	const struct arch *arch;
	u64 regs_mask;
	u32 max_stack;
};

struct perf_layout perf_layout_of_host(void);

/* The stack points into the bytes of @cur, which fails if they are malformed. NULL without memory. */
const struct raw_stack *perf_stack_parse(const struct perf_layout *layout, struct cursor *cur,
					 struct arena *arena);

#endif
