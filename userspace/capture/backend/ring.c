// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "base/cursor.h"
#include "capture/backend/ring.h"

#define KERNEL_STACK_FLAGS 0xffffU /* the others are those of trace/record.h */

static struct registers take_registers(struct cursor *cur, unsigned int count)
{
	if (count > TRACECAP_MAX_REGS) {
		cursor_fail(cur);
		count = 0;
	}
	return (struct registers){ cursor_take_array(cur, count, sizeof(u64)), BIT(count) - 1 };
}

static int parse_stack(struct cursor *cur, struct arena *arena, const struct raw_stack **result)
{
	struct tracecap_stack head;
	struct segment *segments;
	struct raw_stack *stack;

	if (!cursor_read(cur, &head, sizeof(head)) || head.nr_kernel > TRACECAP_MAX_KERNEL_CHAIN ||
	    head.nr_chain > TRACECAP_MAX_USER_CHAIN || head.nr_segments > TRACECAP_MAX_SEGMENTS)
		return -EBADMSG;
	stack = arena_alloc(arena, sizeof(*stack) + head.nr_segments * sizeof(*segments));
	if (!stack)
		return -ENOMEM;
	segments = (struct segment *)(stack + 1);

	*stack = (struct raw_stack){
		.flags = head.flags & KERNEL_STACK_FLAGS,
		.nr_kernel = head.nr_kernel,
		.nr_chain = head.nr_chain,
		.nr_segments = head.nr_segments,
		.segments = segments,
	};
	stack->kernel = cursor_take_array(cur, head.nr_kernel, sizeof(u64));
	stack->user = take_registers(cur, head.nr_regs);
	stack->kernel_regs = take_registers(cur, head.nr_kernel_regs);
	stack->chain = cursor_take_array(cur, head.nr_chain, sizeof(u64));
	for (unsigned int i = 0; i < head.nr_segments; i++) {
		struct tracecap_segment segment;

		cursor_read(cur, &segment, sizeof(segment));
		if ((segment.address | segment.size) % 8 ||
		    segment.address + segment.size < segment.address)
			return -EBADMSG;
		segments[i] = (struct segment){ segment.address, cursor_take(cur, segment.size),
						segment.size, segment.flags };
	}
	*result = stack;
	return cur->failed ? -EBADMSG : 0;
}

static int parse_hit(struct cursor *cur, struct record *record)
{
	struct tracecap_hit hit;

	if (!cursor_read(cur, &hit, sizeof(hit)) || hit.sample.counter >= MAX_COUNTERS ||
	    !hit.count || hit.count > UINT32_MAX)
		return -EBADMSG;
	record->type = RECORD_SAMPLE;
	record->sample = (struct sample_record){
		.period = hit.sample.period,
		.counter = hit.sample.counter,
		.value = hit.value,
		.merged = hit.count - 1,
	};
	return 0;
}

static int parse_body(struct cursor *cur, struct arena *arena, struct record *record)
{
	struct tracecap_sample sample;
	struct tracecap_switch sched;
	struct tracecap_wake wake;

	switch (record->type) {
	case RECORD_SAMPLE:
		if (!cursor_read(cur, &sample, sizeof(sample)) || sample.counter >= MAX_COUNTERS)
			return -EBADMSG;
		record->sample = (struct sample_record){ .period = sample.period,
							 .counter = sample.counter };
		return 0;
	case RECORD_SWITCH:
		if (!cursor_read(cur, &sched, sizeof(sched)) || sched.state > TRACECAP_STATE_DEAD)
			return -EBADMSG;
		record->sched =
			(struct switch_record){ sched.next_pid, sched.next_tid, sched.state, NULL };
		return 0;
	default:
		if (!cursor_read(cur, &wake, sizeof(wake)))
			return -EBADMSG;
		record->wake = (struct wake_record){ wake.wakee_pid, wake.wakee_tid, wake.flags };
		/* The side band names the targets. */
		if (record->tid != TRACECAP_PID_OTHER)
			return 0;
		record->tid = wake.waker_tid ?: ID_UNKNOWN;
		record->comm = arena_copy(arena, wake.comm, sizeof(wake.comm));
		return record->comm ? 0 : -ENOMEM;
	}
}

_Static_assert((int)RECORD_SAMPLE == TRACECAP_RECORD_SAMPLE &&
		       (int)RECORD_SWITCH == TRACECAP_RECORD_SWITCH &&
		       (int)RECORD_WAKE == TRACECAP_RECORD_WAKE,
	       "events have the same numbers in a ring and in a trace");

/* Returns 1 if the record belongs to a later drain. */
static int parse_record(struct cursor *cur, struct record_queue *queue)
{
	struct cursor peek = *cur;
	struct tracecap_header header;
	struct record *record;
	int ret;

	if (!cursor_read(&peek, &header, sizeof(header)) || header.cpu >= MAX_CPUS)
		return -EBADMSG;
	if (header.time > queue->limit)
		return 1;
	record = record_queue_add(queue, header.type, header.time, header.cpu, header.pid,
				  header.tid);
	if (!record)
		return -ENOMEM;
	ret = header.type == TRACECAP_RECORD_HIT ? parse_hit(cur, record) :
						   parse_body(cur, &queue->arena, record);
	if (!ret && cursor_left(cur))
		ret = parse_stack(cur, &queue->arena, &record->stack);
	if (ret)
		queue->records.count--;
	return ret;
}

static int drain_one(struct ring *ring, u64 head, struct record_queue *queue)
{
	u64 part_size = ring->part_size ?: ring->size, offset = ring->tail & (part_size - 1);
	u64 part = (ring->tail & (ring->size - 1)) >> __builtin_ctzll(part_size);
	struct cursor rest = cursor_over(ring->data + part * ring->part_stride + offset,
					 min(head - ring->tail, ring->mapped - offset));
	struct cursor peek = rest;
	u32 size = cursor_u32(&peek);
	u16 type = cursor_u16(&peek);
	struct cursor body = cursor_split(&rest, size);
	int ret = 0;

	if (body.failed || !size || size % 8)
		return -EBADMSG;
	if (type >= TRACECAP_RECORD_SAMPLE && type <= TRACECAP_RECORD_HIT)
		ret = parse_record(&body, queue);
	if (!ret)
		ring->tail += size;
	return ret;
}

int ring_drain(struct ring *ring, u64 head, struct record_queue *queue, struct tracedec_error *err)
{
	int ret = head - ring->tail > ring->size ? -EBADMSG : 0;

	while (!ret && ring->tail != head)
		ret = drain_one(ring, head, queue);
	if (ret == -ENOMEM)
		return fail_memory(err);
	if (ret < 0)
		return fail(err, ret,
			    "a capture ring is corrupt at position %" PRIu64
			    "; this is a fault of the back end, so try another with --backend",
			    ring->tail);
	return 0;
}
