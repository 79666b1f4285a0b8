// SPDX-License-Identifier: GPL-2.0-only
/* The hits of a probe, written as hits.h directs. */
#include <linux/math64.h>
#include <linux/perf_event.h>

#include "arch.h"
#include "hit_writer.h"
#include "stack.h"

/* A kprobe's record has the address of the instruction after the fields that all records have. */
#define KPROBE_ADDRESS_OFFSET 8

/* Returns zero if the tracepoint's record has no such bytes. */
static u64 read_field(const struct perf_sample_data *data, size_t offset, size_t size)
{
	u64 bits = 0;

	if (size && data->raw && offset + size <= data->raw->frag.size)
		memcpy(&bits, data->raw->frag.data + offset, min(size, sizeof(bits)));
	return bits;
}

static void flush_merged(struct session_cpu *cpu)
{
	struct ring *ring = &cpu->rings[TRACECAP_RING_SAMPLES];
	struct tracecap_hit *merged = &cpu->hits.merged;
	struct ring_space space;

	if (ring_begin(ring, sizeof(*merged), &space)) {
		memcpy(space_take(&space, sizeof(*merged)), merged, sizeof(*merged));
		ring_commit(ring, &space);
	} else {
		local64_add(merged->count, &cpu->samples_lost);
	}
	merged->count = 0;
}

static void write_hit(struct session *session, struct session_cpu *cpu,
		      const struct tracecap_counter *spec, const struct tracecap_hit *hit,
		      struct pt_regs *regs)
{
	struct ring *ring = &cpu->rings[TRACECAP_RING_SAMPLES];
	const struct stack_request request = {
		.regs = regs,
		.lists = &session->lists,
		.link = spec->flags & TRACECAP_COUNTER_LINK_REGISTER ? arch_link_register(regs) : 0,
		.flags =
			user_mode(regs) || arch_regs_complete(regs) ? 0 : TRACECAP_STACK_TRACEPOINT,
		.user = hit->sample.header.pid != TRACECAP_PID_OTHER,
		.raw_kernel = session->config.flags & TRACECAP_SESSION_KERNEL_STACKS,
		.snapshot_limit = session->config.stack_size,
		.keep_free = policy_ring_reserve(ring->size),
	};
	struct ring_space space;

	if (!ring_begin(ring, sizeof(*hit) + STACK_MAX_CHAINS_SIZE, &space)) {
		local64_inc(&cpu->samples_lost);
		return;
	}
	memcpy(space_take(&space, sizeof(*hit)), hit, sizeof(*hit));
	if (stack_write(&space, &request) & TRACECAP_STACK_SNAPSHOT_CUT)
		local64_inc(&cpu->snapshots_cut);
	ring_commit(ring, &space);
}

static void put_hit(struct session *session, struct session_cpu *cpu,
		    const struct tracecap_counter *spec, struct perf_sample_data *data,
		    struct pt_regs *regs)
{
	u64 interval =
		spec->flags & TRACECAP_COUNTER_FREQUENCY ? div_u64(NSEC_PER_SEC, spec->period) : 0;
	struct ring *ring = &cpu->rings[TRACECAP_RING_SAMPLES];
	struct tracecap_hit hit = {
		.sample.header =
			record_header(TRACECAP_RECORD_HIT, targets_ids(&session->targets, current)),
		.sample.counter = spec->id,
		.count = 1,
	};
	enum hit_action action;
	bool flush;

	hit.sample.period = hit_period(&cpu->hits, spec->period, interval, hit.sample.header.time);
	if (!hit.sample.period)
		return;
	hit.value = hit.sample.period *
		    hit_value(read_field(data, spec->value_offset, spec->value_size),
			      spec->value_size, spec->flags & TRACECAP_COUNTER_SIGNED_VALUE);
	local64_inc(&cpu->samples);
	action = hit_action(&cpu->hits, &hit, ring_room(ring), ring->size, &flush);
	if (flush)
		flush_merged(cpu);
	if (action == HIT_WRITE) {
		write_hit(session, cpu, spec, &hit, regs);
	} else if (action == HIT_MERGE) {
		hit_merge(&cpu->hits, &hit);
		local64_inc(&cpu->snapshots_cut);
	} else {
		local64_inc(&cpu->samples_lost);
	}
}

/* x86 gives a kprobe the registers that a trap would leave: one byte past the instruction's start. */
static void put_kprobe_hit(struct session *session, struct session_cpu *cpu,
			   const struct tracecap_counter *spec, struct perf_sample_data *data,
			   struct pt_regs *regs)
{
	unsigned long address = read_field(data, KPROBE_ADDRESS_OFFSET, sizeof(address));
	struct pt_regs before;

	if (instruction_pointer(regs) == address + 1) {
		before = *regs;
		instruction_pointer_set(&before, address);
		regs = &before;
	}
	put_hit(session, cpu, spec, data, regs);
}

/**
 * hit_writer_take() - record a hit in a target
 * @session: a session with TRACECAP_SESSION_PROBE
 * @spec: its probe
 * @data: as perf's handler gets it
 * @regs: likewise
 *
 * It disables interrupts, so only an NMI can hit the probe meanwhile. That hit counts as lost.
 *
 * Context: Any, NMI included, with preemption off.
 */
void hit_writer_take(struct session *session, const struct tracecap_counter *spec,
		     struct perf_sample_data *data, struct pt_regs *regs)
{
	struct session_cpu *cpu = this_cpu_ptr(session->cpus);
	bool kprobe = spec->flags & TRACECAP_COUNTER_KPROBE;
	unsigned long flags;

	if (current->tgid == session->creator ||
	    stack_write_caused_event(kprobe || spec->type == PERF_TYPE_BREAKPOINT))
		return;
	local_irq_save(flags);
	if (unlikely(READ_ONCE(cpu->in_probe))) {
		local64_inc(&cpu->samples);
		local64_inc(&cpu->samples_lost);
	} else {
		WRITE_ONCE(cpu->in_probe, true);
		barrier();
		if (kprobe)
			put_kprobe_hit(session, cpu, spec, data, regs);
		else
			put_hit(session, cpu, spec, data, regs);
		barrier();
		WRITE_ONCE(cpu->in_probe, false);
	}
	local_irq_restore(flags);
}

/* Writes the merged hits that each CPU still holds. The producers have stopped. */
void hit_writer_flush(struct session *session)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (per_cpu_ptr(session->cpus, cpu)->hits.merged.count)
			flush_merged(per_cpu_ptr(session->cpus, cpu));
}
