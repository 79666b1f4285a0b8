/* SPDX-License-Identifier: GPL-2.0-only */
/* The maps and variables of the programs. The loader sets the sizes that are left out here. */
#ifndef BPF_MAPS_H
#define BPF_MAPS_H

#include "loop.h"
#include "shared.h"
#include "task.h"

const volatile struct settings settings = {};
const volatile struct probe_settings probe = {};

__u32 enabled;

/* The recorder's PID namespace. */
__u32 namespace_level;
__u64 namespace_address;

/* A field for each process of FILTER_PROCESSES, by its id in that namespace. */
__u64 target_fields[MAX_PIDS / TARGETS_PER_WORD];

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct cpu_state));
} cpus SEC(".maps");

/* An array for each NUMA node, with an element for each of its CPUs. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} rings SEC(".maps");

/* The walks by id, and a byte for each process that holds the id of its walk, or zero. */
struct tracecap_list_walk list_walks[TRACECAP_MAX_LIST_WALKS + 1];

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, LIST_IDS_PER_ELEMENT);
} list_ids SEC(".maps");

/* Writing to it is the only way for a program to wake its reader. It also takes the hits that probe.h says. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} wakeup SEC(".maps");

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&cpus, &cpu);
}

/* For global functions, to which the verifier lets no pointer to a map value be passed. */
static __always_inline struct pending_record *find_pending(__u32 kind)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return NULL;
	return kind ? &cpu->rings[RING_SCHED].pending : &cpu->rings[RING_SAMPLES].pending;
}

/*
 * A program can name a per-CPU variable only with CONFIG_KALLSYMS_ALL. The run queue is one that
 * the running @task points to, and the others lie at a fixed @offset from it, which is 0 if unknown.
 */
static __always_inline bool read_per_cpu(struct task_struct *task, __s64 offset, __u32 *value)
{
	void *queue;

	if (!offset || !bpf_core_field_exists(task->se.cfs_rq))
		return false;
	queue = BPF_CORE_READ(task, se.cfs_rq, rq);
	return !bpf_probe_read_kernel(value, sizeof(*value), queue + offset);
}

#endif
