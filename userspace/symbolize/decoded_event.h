/* SPDX-License-Identifier: GPL-2.0-only */
/* What is left of a record when a worker is done with it. All that it points to is interned. */
#ifndef SYMBOLIZE_DECODED_EVENT_H
#define SYMBOLIZE_DECODED_EVENT_H

#include "base/array.h"
#include "base/buffer.h"
#include "trace/record.h"

/**
 * struct decoded_event - a sample, switch or wake-up, or a thread's birth, change of name or exit
 * @time: when
 * @thread: the one sampled, switched out or woken; NULL if that is idle or not a target
 * @stack: of @thread, or NULL
 * @region: of the innermost JIT frame in @stack
 * @missing: the innermost module whose file or lines are not at hand; no frame need point to it
 * @period: of a sample
 * @value: likewise
 * @kernel_pc: the instruction at which a sample hit the kernel, or 0
 * @counter_name: of a sample that has no @counter
 * @next: in a switch, the thread that is switched in, or NULL
 * @waker: in a wake-up
 * @counter: of a sample
 * @merged: likewise
 * @cpu: or -1
 * @index: counts the events of the block, in the order in which they were decoded
 * @inspection: where the inspector's result starts in &decoded_events.inspections
 * @inspection_size: its size
 * @type: enum record_type
 * @verdict: enum tracedec_verdict of @stack
 * @stack_flags: TRACEDEC_STACK_* of @stack
 * @state: in a switch, enum tracecap_task_state; for RECORD_THREAD, enum tracedec_activity
 */
struct decoded_event {
	u64 time;
	const struct tracedec_thread *thread;
	const struct tracedec_stack *stack;
	const struct tracedec_region *region;
	const struct tracedec_module *missing;
	u64 period;
	u64 value;
	u64 kernel_pc;
	union {
		const char *counter_name;
		const struct tracedec_thread *next;
		const struct tracedec_waker *waker;
	};
	u32 counter;
	u32 merged;
	s32 cpu;
	u32 index;
	u32 inspection;
	u32 inspection_size;
	u8 type;
	u8 verdict;
	u8 stack_flags;
	u8 state;
};

struct decoded_events {
	ARRAY(struct decoded_event) list;
	struct buffer inspections;
};

#endif
