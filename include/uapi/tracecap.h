/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The one ABI between the kernel side (tracecap.ko or the BPF programs) and userspace.
 *
 * Records are in the byte order of the machine, start on an 8-byte boundary and have no implicit
 * padding. Reserved fields are zero. A reader skips a record whose type it does not know.
 */
#ifndef _UAPI_TRACECAP_H
#define _UAPI_TRACECAP_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define TRACECAP_ABI_VERSION 1

#define TRACECAP_MAX_KERNEL_CHAIN 256
#define TRACECAP_MAX_USER_CHAIN 1024
#define TRACECAP_MAX_REGS 33
#define TRACECAP_MAX_SEGMENTS 64
#define TRACECAP_MAX_LIST_NODES 1024
#define TRACECAP_COMM_LEN 16

/* Ids are those of the recorder's PID namespace. */
#define TRACECAP_PID_IDLE 0
#define TRACECAP_PID_OTHER 0xffffffffU /* not a target, or not visible in that namespace */

enum tracecap_record_type {
	TRACECAP_RECORD_PAD = 0, /* only size and type are valid; may be just 8 bytes long */
	TRACECAP_RECORD_SAMPLE = 1,
	TRACECAP_RECORD_SWITCH = 2,
	TRACECAP_RECORD_WAKE = 3,
	TRACECAP_RECORD_HIT = 4,
};

/**
 * struct tracecap_header - the start of every record
 * @size: bytes in the whole record, a multiple of 8
 * @type: enum tracecap_record_type
 * @cpu: the CPU that wrote the record
 * @time: CLOCK_MONOTONIC, in nanoseconds
 * @pid: process of the task that was running
 * @tid: the task that was running
 *
 * A struct tracecap_stack of the running task follows the fixed part of a record if @size leaves
 * room for one.
 */
struct tracecap_header {
	__u32 size;
	__u16 type;
	__u16 cpu;
	__u64 time;
	__u32 pid;
	__u32 tid;
};

struct tracecap_sample {
	struct tracecap_header header;
	__u64 period;
	__u32 counter; /* the id that userspace gave the sampling event */
	__u32 reserved;
};

/**
 * struct tracecap_hit - a sample of a probe
 * @sample: its period is the number of hits that the record stands for
 * @value: the probe's value, times the period; summed, if samples are merged
 * @count: 1, or the number of samples of one thread that were merged for lack of room. Such a record
 *	has no stack, and the time of the first of them.
 */
struct tracecap_hit {
	struct tracecap_sample sample;
	__u64 value;
	__u64 count;
};

enum tracecap_task_state {
	TRACECAP_STATE_RUNNABLE = 0, /* preempted, or it yielded */
	TRACECAP_STATE_SLEEPING = 1, /* also stopped, parked, and idle kernel threads */
	TRACECAP_STATE_UNINTERRUPTIBLE = 2,
	TRACECAP_STATE_DEAD = 3,
};

/* Written when the outgoing task, which the header names, or the incoming one is a target. */
struct tracecap_switch {
	struct tracecap_header header;
	__u32 next_pid;
	__u32 next_tid;
	__u32 state; /* enum tracecap_task_state of the outgoing task */
	__u32 reserved;
};

#define TRACECAP_WAKE_NEW (1U << 0) /* the first wake-up of a new task */
#define TRACECAP_WAKE_INTERRUPT (1U << 1) /* from an interrupt, or a softirq that one raised */
#define TRACECAP_WAKE_TIMER (1U << 2) /* that interrupt runs a timer */

/* Written when a target is woken. The header names the waker. */
struct tracecap_wake {
	struct tracecap_header header;
	__u32 wakee_pid;
	__u32 wakee_tid;
	__u32 flags;
	union {
		__u32 reserved;
		__u32 waker_tid; /* with TRACECAP_SESSION_WAKER_TIDS; zero if it has none */
	};
	char comm[TRACECAP_COMM_LEN]; /* of the waker, padded with NULs */
};

/* There is no user half: a kernel thread, a task in exec or exit, or a waker that is no target. */
#define TRACECAP_STACK_NO_USER (1U << 0)
#define TRACECAP_STACK_COMPAT (1U << 1) /* a 32-bit task; its chain is widened to 64 bits */
#define TRACECAP_STACK_KERNEL_LIMIT (1U << 2) /* the kernel chain stopped at its depth limit */
#define TRACECAP_STACK_CHAIN_LIMIT (1U << 3) /* the user chain stopped at its depth limit */
#define TRACECAP_STACK_CHAIN_ENDED (1U << 4) /* the user chain ended in a null frame pointer */
#define TRACECAP_STACK_SNAPSHOT_LIMIT (1U << 5) /* the snapshot stopped at its size limit */
#define TRACECAP_STACK_SNAPSHOT_CUT (1U << 6) /* the snapshot was given up for lack of room */
#define TRACECAP_STACK_NO_TOP (1U << 7) /* SP is in a stack whose top is not known */
#define TRACECAP_STACK_KERNEL_ERROR (1U << 8) /* the kernel's unwinder reported an error */
#define TRACECAP_STACK_TRACEPOINT (1U << 9) /* the kernel chain starts in a tracepoint's handler */
#define TRACECAP_STACK_TIMER \
	(1U << 10) /* the chain starts in the interrupt of the sampling timer */
#define TRACECAP_STACK_LINK_REGISTER (1U << 11) /* the kernel chain's second entry is from there */

/**
 * struct tracecap_stack - the raw data of one stack
 * @flags: TRACECAP_STACK_*
 * @nr_kernel: addresses in the kernel chain
 * @nr_chain: return addresses in the user frame-pointer chain
 * @nr_regs: user registers
 * @nr_kernel_regs: kernel registers, when raw kernel stacks were asked for
 * @nr_segments: segments of stack memory
 * @reserved: zero
 *
 * Five lists follow, in this order. The first four hold __u64 values.
 *
 * 1. The kernel chain, leaf first. In a sample it starts with the interrupted instruction.
 * 2. The user registers by DWARF number, then the program counter: 17 values on x86-64 (rax, rdx,
 *    rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip), 33 on arm64 (x0 to x30, sp, pc) and on
 *    RISC-V (x0 to x31, pc), and 16 on 32-bit ARM (r0 to r15). A 32-bit task under a 64-bit kernel
 *    has those of the kernel.
 * 3. The kernel registers, numbered alike.
 * 4. The user chain: the return address of each frame record, starting from the frame pointer
 *    register. It does not include the program counter.
 * 5. The segments, each a struct tracecap_segment followed by its bytes.
 */
struct tracecap_stack {
	__u32 flags;
	__u16 nr_kernel;
	__u16 nr_chain;
	__u8 nr_regs;
	__u8 nr_kernel_regs;
	__u16 nr_segments;
	__u32 reserved;
};

#define TRACECAP_SEGMENT_KERNEL (1U << 0)
#define TRACECAP_SEGMENT_LIST (1U << 1) /* a struct tracecap_list; the address is zero */

/* A run of stack memory. Its address and size are multiples of 8. */
struct tracecap_segment {
	__u64 address;
	__u32 size;
	__u32 flags;
};

#define TRACECAP_LIST_HEADS 2
#define TRACECAP_LIST_STEPS 6
#define TRACECAP_LIST_WORDS 3
#define TRACECAP_COOKIE_FIELDS 8
#define TRACECAP_COOKIE_STRINGS 2
#define TRACECAP_COOKIE_STRING_BYTES 64

/**
 * struct tracecap_list_head - the way from a thread pointer to the first node of a list
 * @nr_steps: how many offsets are used; zero if this head is not
 * @offsets: each step adds one of these to the pointer, and loads the next pointer from there
 */
struct tracecap_list_head {
	__u32 nr_steps;
	__s32 offsets[TRACECAP_LIST_STEPS];
};

/**
 * struct tracecap_cookie_string - a counted string that an object points to
 * @pointer: the offset of that pointer in the object
 * @length: the offset in the string of two words, of which the first is the number of bytes
 * @bytes: the offset of those bytes in the string
 * @reserved: zero
 *
 * The two words and the last TRACECAP_COOKIE_STRING_BYTES of the bytes go into the cookie.
 */
struct tracecap_cookie_string {
	__u8 pointer;
	__u8 length;
	__u8 bytes;
	__u8 reserved;
};

/**
 * struct tracecap_list_walk - how to copy a linked list of the running thread
 * @heads: the first that leads to a node is used
 * @node_size: bytes to read at each node
 * @next: the offset in a node of the pointer to the next one, which is null in the last
 * @words: the offsets in a node of the words to copy. The first points to the node's object.
 * @tag_mask: low bits to clear in that pointer
 * @object_size: bytes to read at the object
 * @nr_strings: how many @strings are used
 * @fields: the offsets in the object of 32-bit values that go into its cookie
 * @strings: these go into the cookie too
 *
 * An object may be freed, and its address be used again, before userspace reads it. So each node
 * gets a cookie, which is a hash of parts of its object that do not change. Pointers and words have
 * 64 bits. Offsets in nodes and objects are aligned to the size of what they name.
 */
struct tracecap_list_walk {
	struct tracecap_list_head heads[TRACECAP_LIST_HEADS];
	__u8 node_size;
	__u8 next;
	__u8 words[TRACECAP_LIST_WORDS];
	__u8 tag_mask;
	__u8 object_size;
	__u8 nr_strings;
	__u8 fields[TRACECAP_COOKIE_FIELDS];
	struct tracecap_cookie_string strings[TRACECAP_COOKIE_STRINGS];
};

enum tracecap_list_end {
	TRACECAP_LIST_ENDED = 0, /* at a null pointer */
	TRACECAP_LIST_LIMIT = 1, /* at the limit of nodes, or of room in the ring */
	TRACECAP_LIST_FAULT = 2, /* at memory that could not be read */
	TRACECAP_LIST_CYCLE = 3,
};

/**
 * struct tracecap_list - the start of a list's segment; struct tracecap_list_node fills the rest
 * @thread_pointer: where the walk started
 * @head: the address from which the pointer to the first node was loaded, or zero
 * @walk: the id of the struct tracecap_list_walk
 * @end: enum tracecap_list_end
 */
struct tracecap_list {
	__u64 thread_pointer;
	__u64 head;
	__u32 walk;
	__u32 end;
};

struct tracecap_list_node {
	__u64 address;
	__u64 words[TRACECAP_LIST_WORDS];
	__u64 cookie; /* zero if the object could not be read */
};

/**
 * struct tracecap_counters - what became of the events of one CPU; every count only rises
 * @overflows: counter overflows, before the target filter
 * @samples: overflows in a target; each is written or lost
 * @samples_lost: samples that found no room in the ring
 * @snapshots_cut: samples written without their snapshot for lack of room
 * @throttles: times that the kernel throttled the counter
 * @sched: switches and wake-ups of targets; each is written or lost
 * @sched_lost: switches and wake-ups that found no room in the ring
 * @wait_stacks_skipped: switches written without a stack, for lack of budget or room
 * @targets_lost: zero, since the set of targets is a bitmap and is never full. The recorder counts
 *	the processes that it cannot attach to.
 * @samples_withheld: overflows in a target for which the kernel did not run the BPF program; they
 *	are no part of @overflows or @samples. Zero in the module.
 * @reserved: zero
 */
struct tracecap_counters {
	__u64 overflows;
	__u64 samples;
	__u64 samples_lost;
	__u64 snapshots_cut;
	__u64 throttles;
	__u64 sched;
	__u64 sched_lost;
	__u64 wait_stacks_skipped;
	__u64 targets_lost;
	__u64 samples_withheld;
	__u64 reserved[6];
};

/* The rest is the interface of /dev/tracecap. Documentation/kmod-abi.md describes its use. */

#define TRACECAP_MIN_RING_SIZE (1U << 16)
#define TRACECAP_MAX_RING_SIZE (1U << 30)
#define TRACECAP_MAX_STACK_SIZE (1U << 26)
#define TRACECAP_MAX_COUNTERS 16 /* in one session at one time */
#define TRACECAP_MAX_FREQUENCY 100000
#define TRACECAP_MAX_CPUS 65536

/* Each CPU has one ring of each kind. */
enum tracecap_ring_kind {
	TRACECAP_RING_SAMPLES = 0,
	TRACECAP_RING_SCHED = 1,
	TRACECAP_RING_KINDS = 2,
};

/**
 * struct tracecap_ring_control - the positions in a ring: counts of bytes that only rise
 * @head: the end of the last whole record; the reader loads it with acquire semantics
 * @reserved1: keeps the two in different cache lines
 * @tail: the end of what has been read; the reader stores it with release semantics
 * @reserved2: likewise
 *
 * The mapping at offset 0 is an array of these, indexed by cpu * TRACECAP_RING_KINDS + kind.
 */
struct tracecap_ring_control {
	__u64 head;
	__u64 reserved1[15];
	__u64 tail;
	__u64 reserved2[15];
};

/**
 * struct tracecap_request - the start of every ioctl's argument
 * @size: bytes in the whole argument, which may grow at its end
 * @version: TRACECAP_ABI_VERSION
 */
struct tracecap_request {
	__u32 size;
	__u32 version;
};

/**
 * struct tracecap_info - what the module is; the one request that any version may make
 * @request: its version is ignored
 * @abi_version: out: the module's TRACECAP_ABI_VERSION
 * @nr_cpus: out: one more than the highest possible CPU
 * @flags: out: the TRACECAP_SESSION_* flags that the module knows
 * @reserved: out: zero
 */
struct tracecap_info {
	struct tracecap_request request;
	__u32 abi_version;
	__u32 nr_cpus;
	__u32 flags;
	__u32 reserved;
};

enum tracecap_target {
	TRACECAP_TARGET_PROCESSES = 0, /* those that are added, and all that they fork after that */
	TRACECAP_TARGET_CGROUP = 1, /* the tasks in a cgroup or below it */
	TRACECAP_TARGET_SYSTEM = 2,
};

#define TRACECAP_SESSION_SCHED (1U << 0) /* record switches and wake-ups */
#define TRACECAP_SESSION_KERNEL_STACKS (1U << 1) /* raw kernel stacks; needs CAP_SYS_ADMIN */
#define TRACECAP_SESSION_WAKER_TIDS (1U << 4) /* give the id of a waker that is no target */
#define TRACECAP_SESSION_PROBE (1U << 5) /* its one counter is a probe; the creator is no target */

#define TRACECAP_WAIT_STACKS_ALL 0xffffffffU

/**
 * struct tracecap_config - what a session captures
 * @request: size and version
 * @flags: TRACECAP_SESSION_*
 * @target: enum tracecap_target
 * @cgroup_fd: an open cgroup v2 directory for TRACECAP_TARGET_CGROUP, or else zero
 * @stack_size: the limit of a user snapshot, a multiple of 8; zero for none
 * @wait_stacks: stacks a second that each CPU may take in switches and wake-ups
 * @reserved: zero
 * @ring_size: bytes in each kind of ring, a power of two; zero for the scheduler's if it is unused
 */
struct tracecap_config {
	struct tracecap_request request;
	__u32 flags;
	__u32 target;
	__s32 cgroup_fd;
	__u32 stack_size;
	__u32 wait_stacks;
	__u32 reserved;
	__u32 ring_size[TRACECAP_RING_KINDS];
};

/*
 * Where to map the data of a ring: read-only, shared, and twice its size. The second half repeats
 * the first, so that no record is split by the end.
 */
#define TRACECAP_RING_OFFSET(cpu, kind) \
	((1 + TRACECAP_RING_KINDS * (__u64)(cpu) + (kind)) * 2 * TRACECAP_MAX_RING_SIZE)

#define TRACECAP_COUNTER_FREQUENCY (1U << 0) /* @period is in samples a second */
#define TRACECAP_COUNTER_EXCLUDE_USER (1U << 1)
#define TRACECAP_COUNTER_EXCLUDE_KERNEL (1U << 2)
#define TRACECAP_COUNTER_EXCLUDE_HV (1U << 3)

/* These are only for a session with TRACECAP_SESSION_PROBE. */
#define TRACECAP_COUNTER_PER_THREAD (1U << 4) /* it is opened by TRACECAP_IOC_ADD_THREAD */
#define TRACECAP_COUNTER_KPROBE (1U << 5) /* the tracepoint is a kprobe */
#define TRACECAP_COUNTER_SIGNED_VALUE (1U << 6)
#define TRACECAP_COUNTER_LINK_REGISTER (1U << 7) /* at this kprobe it holds the direct caller */

/**
 * struct tracecap_counter - an event to sample
 * @request: size and version
 * @id: goes into its samples, and names it for removal
 * @flags: TRACECAP_COUNTER_*
 * @type: as in struct perf_event_attr
 * @nr_cpus: bytes at @cpus; zero for all CPUs
 * @config: as in struct perf_event_attr
 * @period: events between samples
 * @cpus: the address of one byte for each CPU, which is not zero if the event is wanted there
 * @config1: as in struct perf_event_attr. The struct may end before this member.
 * @config2: likewise
 * @bp_type: likewise
 * @value_offset: where a probe's value is in the tracepoint's record
 * @value_size: its size: 1, 2, 4 or 8; or zero for no value
 */
struct tracecap_counter {
	struct tracecap_request request;
	__u32 id;
	__u32 flags;
	__u32 type;
	__u32 nr_cpus;
	__u64 config;
	__u64 period;
	__u64 cpus;
	__u64 config1;
	__u64 config2;
	__u32 bp_type;
	__u16 value_offset;
	__u16 value_size;
};

/* Names a counter, or a process or a thread by its id in the namespace of the session's creator. */
struct tracecap_id {
	struct tracecap_request request;
	__u32 id;
	__u32 reserved;
};

#define TRACECAP_MAX_LIST_WALKS 255

/**
 * struct tracecap_list_request - gives a process, and all that it forks, a list to copy
 * @request: size and version
 * @pid: in the namespace of the session's creator
 * @id: from 1 to TRACECAP_MAX_LIST_WALKS, or zero to copy no list any more
 * @walk: what @id stands for. That is the same for all processes, and never changes.
 *
 * It needs CAP_SYS_PTRACE or CAP_BPF.
 */
struct tracecap_list_request {
	struct tracecap_request request;
	__u32 pid;
	__u32 id;
	struct tracecap_list_walk walk;
};

/**
 * struct tracecap_status - the running totals of one CPU
 * @request: size and version
 * @cpu: which
 * @reserved: zero
 * @off_pmu_ns: out: the time for which its counters were enabled but had no place on the PMU
 * @counters: out
 */
struct tracecap_status {
	struct tracecap_request request;
	__u32 cpu;
	__u32 reserved;
	__u64 off_pmu_ns;
	struct tracecap_counters counters;
};

/* The numbers encode no size, since the arguments carry their own. */
#define TRACECAP_IOC_MAGIC 0xb9
#define TRACECAP_IOC_INFO _IO(TRACECAP_IOC_MAGIC, 0x40) /* struct tracecap_info */
#define TRACECAP_IOC_CONFIGURE _IO(TRACECAP_IOC_MAGIC, 0x41) /* struct tracecap_config */
#define TRACECAP_IOC_ADD_COUNTER _IO(TRACECAP_IOC_MAGIC, 0x42) /* struct tracecap_counter */
#define TRACECAP_IOC_REMOVE_COUNTER _IO(TRACECAP_IOC_MAGIC, 0x43) /* struct tracecap_id */
#define TRACECAP_IOC_ADD_PROCESS _IO(TRACECAP_IOC_MAGIC, 0x44) /* struct tracecap_id */
#define TRACECAP_IOC_START _IO(TRACECAP_IOC_MAGIC, 0x45) /* struct tracecap_request */
#define TRACECAP_IOC_STOP _IO(TRACECAP_IOC_MAGIC, 0x46) /* struct tracecap_request */
#define TRACECAP_IOC_STATUS _IO(TRACECAP_IOC_MAGIC, 0x47) /* struct tracecap_status */
#define TRACECAP_IOC_SET_LIST _IO(TRACECAP_IOC_MAGIC, 0x48) /* struct tracecap_list_request */
#define TRACECAP_IOC_ADD_THREAD _IO(TRACECAP_IOC_MAGIC, 0x49) /* struct tracecap_id */

#endif /* _UAPI_TRACECAP_H */
