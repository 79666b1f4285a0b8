// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "capture/backend/perf_hits.h"
#include "capture/targets/proc.h"

#include "../kmod/hits.h"

/* The duplicate of a hit is written within microseconds, unless a hypervisor holds the CPU up. */
#define DUPLICATE_DELAY_NS NSEC_PER_SEC
#define SMALLEST_RING (2 * MIB)

struct duplicate_count {
	u64 value;
	u64 tid;
	u64 count;
};

int perf_hits_open(struct perf_hits *hits, const struct capture_config *config,
		   struct tracedec_error *err)
{
	const struct counter_spec *spec = config->probe;
	u64 size = config->stack_size < 4 * KIB ? config->ring_size : config->ring_size / 4;

	hits->excluded_pid = getpid();
	hits->in_pid_namespace = proc_in_pid_namespace();
	/* A second breakpoint would take a second of the few debug registers. */
	if (spec->attr.freq || spec->attr.sample_period != 1 ||
	    spec->probe.kind == PROBE_BREAKPOINT)
		return 0;
	hits->spec = spec;
	hits->with_stacks = TABLE(struct duplicate_count, tid);
	hits->cpus = calloc(config->nr_cpus, sizeof(*hits->cpus));
	if (!hits->cpus)
		return fail_memory(err);
	return perf_rings_open(&hits->rings, config, max(size, (u64)SMALLEST_RING), 0, err);
}

void perf_hits_close(struct perf_hits *hits)
{
	perf_rings_close(&hits->rings);
	table_free(&hits->with_stacks);
	free(hits->cpus);
}

struct perf_event_attr perf_hits_attr(const struct counter_spec *spec)
{
	struct perf_event_attr attr = spec->attr;

	/* With its period, a tracepoint that counts nanoseconds makes one sample for each hit too. */
	attr.sample_type = PERF_RINGS_SAMPLE_TYPE | (spec->probe.value_size ? PERF_SAMPLE_RAW : 0) |
			   (attr.freq || attr.sample_period == 1 ? PERF_SAMPLE_PERIOD : 0);
	return attr;
}

bool perf_hits_wanted(const struct perf_hits *hits, const struct perf_origin *origin)
{
	return origin->pid != hits->excluded_pid && origin->time >= hits->start &&
	       (!hits->end || origin->time < hits->end);
}

static struct sample_record hit_of(const struct counter_spec *spec,
				   const struct perf_sample *sample)
{
	u64 period = spec->attr.freq ? sample->period : spec->attr.sample_period, bits = 0;
	struct cursor raw = sample->raw;

	cursor_take(&raw, spec->probe.value_offset);
	if (spec->probe.value_size)
		cursor_read(&raw, &bits, spec->probe.value_size);
	return (struct sample_record){
		.period = period,
		.counter = spec->id,
		.value = period * hit_value(bits, spec->probe.value_size, spec->probe.value_signed),
	};
}

bool perf_hits_take(struct perf_hits *hits, const struct counter_spec *spec,
		    const struct perf_sample *sample, struct record *record)
{
	struct duplicate_count *duplicates;

	record->sample = hit_of(spec, sample);
	if (!hits->spec)
		return true;
	duplicates = table_add(&hits->with_stacks,
			       &(struct duplicate_count){ record->sample.value, record->tid, 0 });
	if (duplicates)
		duplicates->count++;
	return duplicates;
}

/* Returns false if no hit with a stack is there to cancel @hit. */
static bool cancel(struct perf_hits *hits, const struct record *hit)
{
	struct duplicate_count *duplicates = table_find(
		&hits->with_stacks, &(struct duplicate_count){ hit->sample.value, hit->tid, 0 });

	if (duplicates && !--duplicates->count)
		table_remove(&hits->with_stacks, duplicates);
	return duplicates;
}

/* With @final, the CPU's last hit is left over if it still has no duplicate. False if memory ran out. */
static bool settle_last(struct perf_hits *hits, struct perf_hits_cpu *cpu, bool final,
			struct record_queue *queue)
{
	if (!cpu->last.type)
		return true;
	if (!cancel(hits, &cpu->last)) {
		if (!final)
			return true;
		if (!array_push(&queue->records, cpu->last))
			return false;
		cpu->without_stacks++;
	}
	cpu->last = (struct record){};
	return true;
}

static int parse_hit(void *arg, const struct perf_record *from, const struct perf_origin *origin,
		     struct record_queue *queue)
{
	struct perf_hits *hits = arg;
	const struct perf_event_attr attr = perf_hits_attr(hits->spec);
	struct perf_hits_cpu *cpu = &hits->cpus[origin->cpu];
	struct perf_sample sample;

	if (from->type != PERF_RECORD_SAMPLE || !perf_hits_wanted(hits, origin) ||
	    (hits->in_pid_namespace && origin->tid == TRACECAP_PID_IDLE))
		return 0;
	if (!perf_sample_parse(&attr, from, &sample))
		return -EBADMSG;
	if (!settle_last(hits, cpu, true, queue))
		return -ENOMEM;
	cpu->last = (struct record){
		.type = RECORD_SAMPLE,
		.cpu = origin->cpu,
		.time = origin->time,
		.pid = origin->pid,
		.tid = origin->tid,
		.sample = hit_of(hits->spec, &sample),
	};
	return 0;
}

int perf_hits_drain(struct perf_hits *hits, struct record_queue *queue, struct tracedec_error *err)
{
	int ret = perf_rings_drain(&hits->rings, queue, parse_hit, hits, err);

	/* Nothing points into these rings. */
	perf_rings_release(&hits->rings);
	for (u32 i = 0; !ret && i < hits->rings.config->nr_cpus; i++) {
		struct perf_hits_cpu *cpu = &hits->cpus[i];

		if (!settle_last(hits, cpu,
				 hits->end || cpu->last.time + DUPLICATE_DELAY_NS < queue->limit,
				 queue))
			return fail_memory(err);
	}
	return ret;
}
