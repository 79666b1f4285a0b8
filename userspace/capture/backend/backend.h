/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the recorder asks of a back end: tracecap.ko, the BPF programs, or plain perf events.
 *
 * The order of calls is open(), add_counter(), add_process() for each target, start(), calls of
 * drain() and release(), stop(), a last drain(), close(). Counters may come and go between drains.
 * One thread makes the calls at a time, but not always the same one.
 *
 * An open back end records one event. A recording of several opens it once for each, so that they
 * share neither rings nor counts.
 *
 * The side band, /proc and a command's time before its exec are the recorder's business.
 */
#ifndef CAPTURE_BACKEND_BACKEND_H
#define CAPTURE_BACKEND_BACKEND_H

#include <linux/perf_event.h>

#include "arch/probes.h"
#include "capture/record_queue.h"

enum target_kind {
	TARGET_PROCESSES, /* those of add_process(), and all that they fork from then on */
	TARGET_CGROUP, /* the tasks in a cgroup or below it */
	TARGET_SYSTEM,
};

#define WAIT_STACKS_ALL UINT32_MAX

/**
 * struct capture_config - what to capture; it outlives the back end
 * @target: which tasks
 * @cgroup_fd: the open cgroup v2 directory, for TARGET_CGROUP
 * @nr_cpus: one more than the highest possible CPU
 * @present: whether each of those exists, online or not
 * @nr_present: how many do
 * @ring_size: bytes of ring for each CPU, a power of two. A back end with a second ring for the
 *	scheduler may take half as much again.
 * @stack_size: the limit of a snapshot, a multiple of 8; 0 for the frame-pointer chain alone
 * @wait_stacks: stacks a second that each CPU may take in switches and wake-ups; 0 for none
 * @sched: record switches and wake-ups
 * @kernel_stacks: take the kernel's registers and raw stack too
 * @runtimes: read the frames of managed runtimes; only then is set_list() called
 * @on_exec: the one target is a command that has yet to exec; what precedes that is not wanted,
 *	but the recorder drops it if the back end cannot
 * @stack_size_given: the user chose @stack_size
 * @probe: the one counter that will be added, if that is a probe; or NULL
 * @beside_probes: the recording has tracepoints or kprobes
 */
struct capture_config {
	enum target_kind target;
	int cgroup_fd;
	u32 nr_cpus;
	const bool *present;
	u32 nr_present;
	u64 ring_size;
	u32 stack_size;
	u32 wait_stacks;
	bool sched;
	bool kernel_stacks;
	bool runtimes;
	bool on_exec;
	bool stack_size_given;
	bool beside_probes;
	const struct counter_spec *probe;
};

/* A probe is an event whose hits are counted exactly, and are not a measure of time. */
enum probe_kind {
	PROBE_NONE,
	PROBE_SOFTWARE, /* one of perf's software events that the scheduler or a fault raises */
	PROBE_BREAKPOINT,
	PROBE_TRACEPOINT, /* for perf, this and the rest are all tracepoints */
	PROBE_SYSCALL,
	PROBE_KPROBE,
	PROBE_UPROBE,
};

#define MAX_PROBE_SITES 64

/* One of the instructions that a kprobe or uprobe is on, and where the value is at that point. */
struct probe_site {
	u64 offset; /* in the file of a uprobe */
	u64 semaphore; /* the offset in that file of a USDT probe's reference count, or 0 */
	struct operand value;
};

/**
 * struct probe_spec - what a back end must know of a probe
 * @kind: PROBE_NONE if the counter is not a probe
 * @value_offset: where the value is in the tracepoint's record
 * @value_size: its bytes, or 0 if there is none
 * @value_signed: its type
 * @link_register: it is a kprobe at a function's entry, whose caller is in no frame record yet
 * @nr_sites: entries in @sites
 * @sites: for BPF, which gets the registers of a kprobe or uprobe in place of a record
 */
struct probe_spec {
	enum probe_kind kind;
	u16 value_offset;
	u8 value_size;
	bool value_signed;
	bool link_register;
	unsigned int nr_sites;
	const struct probe_site *sites;
};

/**
 * struct counter_spec - an event to sample; it outlives its counter
 * @id: goes into the samples
 * @name: for messages
 * @attr: only size, type, config, config1, config2, bp_type, exclude_user, exclude_kernel,
 *	exclude_hv, freq and sample_period (or sample_freq) are set
 * @cpus: whether each of the config's CPUs has this PMU, or NULL if all have
 * @probe: what kind of probe it is
 */
struct counter_spec {
	u32 id;
	const char *name;
	struct perf_event_attr attr;
	const bool *cpus;
	struct probe_spec probe;
};

/*
 * Whether a probe is opened on each thread of the targets, and inherited. A uprobe or a breakpoint
 * of a CPU would trap every process that comes by, and the target filter would come too late.
 */
static inline bool probe_is_per_thread(const struct capture_config *config)
{
	return config->probe && config->target == TARGET_PROCESSES &&
	       (config->probe->probe.kind == PROBE_UPROBE ||
		config->probe->probe.kind == PROBE_BREAKPOINT);
}

/**
 * struct cpu_status - the running totals of one CPU, over all counters past and present
 * @counters: as the kernel side keeps them
 * @off_pmu_ns: time enabled less time running: multiplexed, or kept off by pinned events. 0 if it
 *	is not known.
 */
struct cpu_status {
	struct tracecap_counters counters;
	u64 off_pmu_ns;
};

/**
 * struct backend - embedded in the back end's own state, and filled in by open()
 * @ops: its operations
 * @poll_fd: becomes readable when a ring is about a quarter full, until the next release()
 * @host_flags: HOST_USER_ONLY, HOST_NO_WAKES and HOST_PER_TASK, as they apply
 * @stack_limit: the config's stack_size, or less if that is all it can do
 * @chain_limit: the depth of the user chain
 * @limits: NULL, or a sentence for the user on what it was asked for and cannot do
 */
struct backend {
	const struct backend_ops *ops;
	int poll_fd;
	u32 host_flags;
	u32 stack_limit;
	u32 chain_limit;
	const char *limits;
};

/* A failure's message gives the cause and the way out: "auto" and "doctor" show it as it is. */
struct backend_ops {
	const char *name;

	int (*open)(const struct capture_config *config, struct backend **backend,
		    struct tracedec_error *err);
	void (*close)(struct backend *backend);

	/*
	 * Samples an event on each of its CPUs that is online; at once, if start() has been called.
	 * On failure it leaves nothing behind, and returns what perf_event_open() would: the recorder formats the error from that, or tries another event.
	 */
	int (*add_counter)(struct backend *backend, const struct counter_spec *spec,
			   struct tracedec_error *err);
	void (*remove_counter)(struct backend *backend, u32 id);

	/*
	 * Makes all threads of a process targets. -ESRCH if there is none; twice does no harm. With
	 * HOST_PER_TASK it is called again for each live target after the counters have changed.
	 */
	int (*add_process)(struct backend *backend, u32 pid, struct tracedec_error *err);

	/*
	 * Before any add_process(): gives the counters to the CPUs in place of the targets' threads.
	 * The caller then drops the events of other processes. NULL if counters never belong to tasks.
	 */
	int (*sample_all_processes)(struct backend *backend, struct tracedec_error *err);

	/*
	 * Has a linked list copied with each stack of a process, and of those that it forks. The
	 * arguments are those of struct tracecap_list_request; @walk is NULL if @id is zero. Returns a
	 * negative errno. NULL if the back end cannot do that.
	 */
	int (*set_list)(struct backend *backend, u32 pid, u32 id,
			const struct tracecap_list_walk *walk);

	int (*start)(struct backend *backend, struct tracedec_error *err);

	/* When it returns no more records are written, and the totals are final. */
	void (*stop)(struct backend *backend);

	/*
	 * Adds the events of each ring, up to the queue's limit. They stay valid until release().
	 */
	int (*drain)(struct backend *backend, struct record_queue *queue,
		     struct tracedec_error *err);

	/* Gives the space that drain() has read back to the kernel. */
	void (*release)(struct backend *backend);

	/* Fills in the zeroed @status of each of the config's CPUs; some ten times a second. */
	void (*status)(struct backend *backend, struct cpu_status *status);

	/* How many hits of a probe, in any process, the kernel skipped. NULL if it skips none. */
	u64 (*skipped_hits)(struct backend *backend);

	/* Makes rings for a CPU that was not present. Returns 0 or a negative errno. May be NULL. */
	int (*add_cpu)(struct backend *backend, u32 cpu);

	/* A CPU has come online, or has been away. NULL if the back end follows hotplug itself. */
	int (*cpu_online)(struct backend *backend, u32 cpu, struct tracedec_error *err);
};

extern const struct backend_ops backend_kmod;
extern const struct backend_ops backend_bpf;
extern const struct backend_ops backend_perf;

#endif
