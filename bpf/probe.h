/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hits of a probe, written as hits.h directs.
 *
 * The program of a uprobe can be preempted in the midst of a record, unless the kernel lets it forbid
 * that (Linux 6.15). Until it goes on, the other hits on its CPU go through the wakeup map, without
 * their stacks.
 */
#ifndef BPF_PROBE_H
#define BPF_PROBE_H

#include "stack.h"

#define MAX_VALUE_OFFSET 0xffff

static __always_inline __u64 value_of_field(void *ctx)
{
	__u64 bits = 0;

	bpf_probe_read_kernel(&bits, sizeof(bits), ctx + (probe.value_offset & MAX_VALUE_OFFSET));
	return bits;
}

static __always_inline __u64 value_of_operand(const __u64 *raw)
{
	__u32 page_offset = READ_ONCE(raw[RAW_PC]) % MIN_PAGE_SIZE;
	const volatile struct value_site *site = probe.sites;
	__u64 bits = 0, address;

	for (__u32 i = 1; i < probe.nr_sites && i < MAX_VALUE_SITES; i++) {
		if (probe.sites[i].page_offset == page_offset)
			site = &probe.sites[i];
	}
	if (site->reg < NR_REGS)
		bpf_probe_read_kernel(&bits, sizeof(bits), raw + (raw_register(site->reg) & 0x3f));
	bits += site->number;
	if (!site->in_memory)
		return bits;
	address = bits;
	bits = 0;
	bpf_probe_read_user(&bits, ((probe.value_size - 1) & 7) + 1, (void *)address);
	return bits;
}

static __always_inline void flush_merged(struct cpu_state *cpu)
{
	struct writer w;
	struct tracecap_hit *to = writer_begin(&w, cpu, RING_SAMPLES, sizeof(*to), sizeof(*to));

	if (to) {
		*to = cpu->hits.merged;
		writer_commit(&w, &to->sample.header);
	} else {
		cpu->counters.samples_lost += cpu->hits.merged.count;
	}
	cpu->hits.merged.count = 0;
}

static __always_inline void write_hit(void *ctx, struct cpu_state *cpu,
				      const struct tracecap_hit *hit, enum stack_start start)
{
	struct writer w;
	struct tracecap_hit *to =
		writer_begin(&w, cpu, RING_SAMPLES, sizeof(*to), RECORD_BASE_SIZE);

	if (!to) {
		cpu->counters.samples_lost++;
		return;
	}
	*to = *hit;
	if (start == START_AT_REGISTERS)
		copy_registers(w.pending->regs, ctx);
	else if (probe.syscall)
		start = START_IN_USER_MODE;
	if (put_stack(ctx, &w, RING_SAMPLES, start, probe.stack_flags, true) &
	    TRACECAP_STACK_SNAPSHOT_CUT)
		cpu->counters.snapshots_cut++;
	writer_commit(&w, &to->sample.header);
}

static __always_inline void put_hit(void *ctx, struct cpu_state *cpu, struct tracecap_hit *hit,
				    enum stack_start start)
{
	const struct ring_state *ring = &cpu->rings[RING_SAMPLES];
	__u64 size = settings.ring_size[RING_SAMPLES], used = ring->head - READ_ONCE(ring->tail);
	enum hit_action action;
	bool flush;

	hit->sample.period =
		hit_period(&cpu->hits, probe.period, probe.interval, hit->sample.header.time);
	if (!hit->sample.period)
		return;
	hit->value *= hit->sample.period;
	cpu->counters.samples++;
	action = hit_action(&cpu->hits, hit, used < size ? size - used : 0, size, &flush);
	if (flush)
		flush_merged(cpu);
	if (action == HIT_WRITE) {
		write_hit(ctx, cpu, hit, start);
	} else if (action == HIT_MERGE) {
		hit_merge(&cpu->hits, hit);
		cpu->counters.snapshots_cut++;
	} else {
		cpu->counters.samples_lost++;
	}
}

static __always_inline void put_hit_beside_preempted(struct cpu_state *cpu,
						     struct tracecap_hit *hit)
{
	bool filling = bpf_ringbuf_query(&wakeup, BPF_RB_AVAIL_DATA) >
		       bpf_ringbuf_query(&wakeup, BPF_RB_RING_SIZE) / 4;

	hit->sample.header.size = sizeof(*hit);
	if (bpf_ringbuf_output(&wakeup, hit, sizeof(*hit),
			       filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&cpu->preempted_lost, 1);
}

/* With START_AT_REGISTERS @ctx starts with the registers, and otherwise it is a tracepoint's record. */
static __always_inline void take_hit(void *ctx, enum stack_start start)
{
	struct task_struct *task = current_task();
	struct cpu_state *cpu = this_cpu();
	struct tracecap_hit hit;
	__u64 ids;

	if (!cpu || !enabled || cpu->unsampled)
		return;
	ids = running_task_ids(task, cpu);
	if (!is_target(task, ids) || IDS_PID(ids) == probe.excluded_pid)
		return;
	hit = (struct tracecap_hit){
		.sample = { header_for(TRACECAP_RECORD_HIT, ids), .period = 1,
			    .counter = probe.counter },
		.count = 1,
	};
	if (probe.value_size)
		hit.value =
			hit_value(start == START_HERE ? value_of_field(ctx) : value_of_operand(ctx),
				  probe.value_size, probe.value_signed);
	__sync_fetch_and_add(&cpu->in_probe, 1);
	if (READ_ONCE(cpu->in_probe) == 1)
		put_hit(ctx, cpu, &hit, start);
	else
		put_hit_beside_preempted(cpu, &hit);
	__sync_fetch_and_add(&cpu->in_probe, -1);
}

#endif
