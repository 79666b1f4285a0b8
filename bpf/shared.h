/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The memory that the BPF programs share with their loader. The two are built together, so unlike
 * the records this is no ABI.
 *
 * The rings are plain mapped arrays, not BPF ring buffers. A record is then built in place, at a
 * size that is known only afterwards, and with no lock that an NMI could fail to get. Each CPU has
 * one ring for samples and one for the scheduler, so a ring has one writer at a time. A record
 * that starts near the end runs on into an overhang; the bytes at the start that it stands for
 * stay unused. Where the kernel limits the size of an element, a CPU has several, and each holds an
 * equal part of both rings, with its overhang.
 */
#ifndef BPF_SHARED_H
#define BPF_SHARED_H

#include "../kmod/hits.h"
#include "../kmod/list_cursor.h"
#include "../kmod/wait_budget.h"
#include "../kmod/wake_context.h"

enum ring_kind {
	RING_SAMPLES,
	RING_SCHED,
	NR_RINGS,
};

enum filter {
	FILTER_NONE,
	FILTER_PROCESSES,
	FILTER_CGROUP,
};

#define MAX_PIDS (4 << 20) /* PID_MAX_LIMIT */
#define COPY_SIZE MIN_PAGE_SIZE /* the most that one read takes */
#define LIST_IDS_PER_ELEMENT 4096
#define MAX_RAW_REGS 34
#define NO_RING_MAP 0xffffffffU

/*
 * A process is a target if its field is not zero. Before Linux 5.12 the only atomic operation of a
 * program is to add, and the second bit takes the carry if the loader sets the first meanwhile.
 */
#define TARGET_FIELD_MASK 3
#define TARGETS_PER_WORD 32
#define TARGET_SHIFT(pid) ((pid) % TARGETS_PER_WORD * 2)

/* The most that a record can take, but for the bytes of its snapshot. */
#define RECORD_BASE_SIZE                                       \
	(sizeof(struct tracecap_hit) + STACK_MAX_CHAINS_SIZE + \
	 TRACECAP_MAX_SEGMENTS * sizeof(struct tracecap_segment))

#define MAX_VALUE_SITES 64

/**
 * struct value_site - where the value is at one site of a kprobe or uprobe
 * @number: is added to the register
 * @page_offset: of the site, which tells it from the others wherever the file is mapped
 * @reg: by DWARF number, or NO_VALUE_REG for none
 * @in_memory: the sum is the address of the value
 */
struct value_site {
	__s64 number;
	__u32 page_offset;
	__u16 reg;
	__u16 in_memory;
};

#define NO_VALUE_REG 0xffff

/**
 * struct probe_settings - fixed like struct settings
 * @period: as for hit_period()
 * @interval: likewise
 * @counter: the id of the probe
 * @excluded_pid: the recorder
 * @stack_flags: what each stack has beside its own
 * @syscall: the tracepoint is that of a system call, whose kernel half would say nothing
 * @value_offset: in a tracepoint's record
 * @value_size: in bytes, or 0
 * @value_signed: its type
 * @nr_sites: entries in @sites
 * @sites: for the value of a kprobe or uprobe
 */
struct probe_settings {
	__u64 period;
	__u64 interval;
	__u32 counter;
	__u32 excluded_pid;
	__u32 stack_flags;
	__u32 syscall;
	__u32 value_offset;
	__u32 value_size;
	__u32 value_signed;
	__u32 nr_sites;
	struct value_site sites[MAX_VALUE_SITES];
};

/**
 * struct settings - fixed before the programs are loaded
 * @cgroup_id: the target of FILTER_CGROUP
 * @wait_stack_cost: as wait_budget_cost() gives it
 * @preempt_count_offset: from a CPU's run queue to its preempt count; 0 if that is not known
 * @prog_active_offset: likewise, to bpf_prog_active
 * @counts_irq_disabling: the preempt count has the layout of Linux 7.3
 * @switch_has_state: sched_switch has a fourth argument
 * @filter: enum filter
 * @ring_offset: where the part of each ring starts in an element of a ring map
 * @ring_size: powers of two
 * @part_shift: the logarithm of the size of a part
 * @ring_bytes: the size of an element, less COPY_SIZE
 * @stack_limit: bytes in a snapshot
 * @kernel_depth: the most that bpf_get_stack() gives
 * @page_shift: of the machine
 * @wait_stacks: whether switches and wake-ups have stacks at all
 * @lists: whether a process may be given a list to copy
 * @beside_probes: other programs of the recorder make the kernel withhold samples
 */
struct settings {
	__u64 cgroup_id;
	__u64 wait_stack_cost;
	__s64 preempt_count_offset;
	__s64 prog_active_offset;
	__u32 counts_irq_disabling;
	__u32 switch_has_state;
	__u32 filter;
	__u32 ring_offset[NR_RINGS];
	__u32 ring_size[NR_RINGS];
	__u32 part_shift[NR_RINGS];
	__u32 ring_bytes;
	__u32 stack_limit;
	__u32 kernel_depth;
	__u32 page_shift;
	__u32 wait_stacks;
	__u32 lists;
	__u32 beside_probes;
};

/*
 * The record that is being built. Offsets are into its element of the ring map. It is kept
 * here and not on the stack so that the verifier tracks none of it, and checks each loop once.
 */
struct pending_record {
	__u32 part; /* that element, among those of the CPU */
	__u32 start;
	__u32 next;
	__u32 room; /* free bytes of the ring, from @start */
	__u32 segment; /* the header of the open segment, or 0 */
	__u32 busy;
	__u32 descents; /* steps of the chain that went to a lower address */
	__u32 missing; /* pages of the snapshot that were not resident */
	__u64 list_id;
	struct tracecap_stack stack;
	__u64 frame;
	__u64 read[3];
	struct stack_range copy;
	struct stack_range ranges[2];
	__u64 regs[MAX_RAW_REGS];
	struct list_cursor list;
};

/* The reader's part has a cache line of its own. */
struct ring_state {
	__u64 head;
	struct pending_record pending;
	__u64 tail __attribute__((aligned(64)));
	__u64 wakeup_sent;
};

enum withheld_check {
	CHECK_NONE, /* the event cannot overflow while the kernel withholds samples */
	CHECK_TIMER,
	CHECK_COUNT,
};

/**
 * struct withheld - what withheld.h knows of a CPU's event; the loader resets it for a new one
 * @check: enum withheld_check
 * @hit_target: the last overflow was in a target
 * @timer: the address of a clock's hrtimer, once it has expired
 * @count: the value of a hardware counter at its last overflow
 * @period: its period then, or that of a clock
 */
struct withheld {
	__u32 check;
	__u32 hit_target;
	__u64 timer;
	__u64 count;
	__u64 period;
};

/**
 * struct cpu_state - an element of the CPU map
 * @rings: by enum ring_kind
 * @counters: of this CPU
 * @ring_map: which of the ring maps has its rings, or NO_RING_MAP
 * @slot: its first element of that map
 * @counter: the id of the event that samples it
 * @met_old_page: on arm64, the stack that is being copied had a page that is marked old
 * @task: the task that was last switched in, in a PID namespace
 * @task_ids: its ids, which the kernel forgets before its last switch
 * @budget: for the stacks of waits and wakers
 * @wake_context: which softirq or timer it serves
 * @withheld: for counting the samples that never reach the program
 * @hits: of a probe
 * @in_probe: how many programs want @hits and the ring; the first has them
 * @unsampled: the probe is not wanted on this CPU
 * @preempted_lost: hits that came while @in_probe, and found no room in the wakeup map
 */
struct cpu_state {
	struct ring_state rings[NR_RINGS];
	struct tracecap_counters counters;
	__u32 ring_map;
	__u32 slot;
	__u32 counter;
	__u32 met_old_page;
	__u64 task;
	__u64 task_ids;
	struct wait_budget budget;
	struct wake_context wake_context;
	struct withheld withheld;
	struct hit_state hits;
	__u32 in_probe;
	__u32 unsampled;
	__u64 preempted_lost;
};

#endif
