/* SPDX-License-Identifier: GPL-2.0-only */
/* The call chain, registers and stack snapshot of a perf sample, as a struct raw_stack. */
#ifndef PERF_STACK_H
#define PERF_STACK_H

#include "arch/arch.h"
#include "perf/sample.h"

/**
 * struct perf_stack - a stack, and all that it points to but the bytes of its snapshot
 * @raw: the stack
 * @segment: the snapshot, whose bytes stay in the sample and so may be unaligned. It starts
 *	at a multiple of 8, so with a 32-bit SP it takes in the four bytes before the sample's copy.
 * @regs: the user registers, by DWARF number
 * @addresses: room for the kernel's call chain, and then for the user's
 */
struct perf_stack {
	struct raw_stack raw;
	struct segment segment;
	u64 regs[MAX_REGS];
	u64 addresses[];
};

/* The bytes that the struct perf_stack of @sample needs. */
size_t perf_stack_size(const struct perf_sample *sample);

/* Without @arch, which is NULL for a machine that we cannot unwind, only the call chains are read. */
void perf_stack_parse(const struct arch *arch, const struct perf_event_attr *attr,
		      const struct perf_sample *sample, struct perf_stack *stack);

/* Does the event have defer_callchain set? */
bool perf_attr_defers_chain(const struct perf_event_attr *attr);

/* Finds the cookie that a sample has in place of its user frames. False if it has none. */
bool perf_sample_cookie(const struct perf_sample *sample, u64 *cookie);

/* The value of sample_regs_user that asks for each register that the unwinder can use. */
u64 perf_regs_mask(const struct arch *arch);

#endif
