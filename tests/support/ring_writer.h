/* SPDX-License-Identifier: GPL-2.0-only */
/* Laying out a sample as the kernel side does, for tests and benchmarks that have no kernel. */
#ifndef TESTS_RING_WRITER_H
#define TESTS_RING_WRITER_H

#include "base/buffer.h"
#include "trace/record.h"

static inline void append_stack(struct buffer *out, const struct raw_stack *stack)
{
	struct tracecap_stack head = {
		.flags = (u16)stack->flags,
		.nr_kernel = stack->nr_kernel,
		.nr_chain = stack->nr_chain,
		.nr_regs = __builtin_popcountll(stack->user.valid),
		.nr_segments = stack->nr_segments,
	};

	buffer_append(out, &head, sizeof(head));
	buffer_append(out, stack->kernel, head.nr_kernel * sizeof(u64));
	buffer_append(out, stack->user.values, head.nr_regs * sizeof(u64));
	buffer_append(out, stack->chain, head.nr_chain * sizeof(u64));
	for (u32 i = 0; i < stack->nr_segments; i++) {
		const struct segment *from = &stack->segments[i];
		struct tracecap_segment segment = { from->address, from->size, from->kind };

		buffer_append(out, &segment, sizeof(segment));
		buffer_append(out, from->data, from->size);
	}
}

static inline void append_sample(struct buffer *out, const struct record *record)
{
	struct tracecap_sample sample = {
		.header = { 0, TRACECAP_RECORD_SAMPLE, record->cpu, record->time, record->pid,
			    record->tid },
		.period = record->sample.period,
		.counter = record->sample.counter,
	};
	size_t start = out->size;

	buffer_append(out, &sample, sizeof(sample));
	if (record->stack)
		append_stack(out, record->stack);
	sample.header.size = out->size - start;
	if (!out->failed)
		memcpy(out->data + start, &sample, sizeof(sample));
}

#endif
