/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Recording a trace into a .tdc file.
 *
 * One thread at a time may use a recorder, but tracedec_recorder_stop() and _snapshot() may
 * be called from any thread or signal handler until it is closed.
 */
#ifndef TRACEDEC_RECORD_H
#define TRACEDEC_RECORD_H

#include <stddef.h>
#include <stdint.h>
#include <tracedec/error.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tracedec_recorder;

#define TRACEDEC_RECORD_SYSTEM (1U << 0) /* record every process */
#define TRACEDEC_RECORD_NO_SNAPSHOT (1U << 1) /* take the frame-pointer chain alone */
#define TRACEDEC_RECORD_KERNEL_STACKS (1U << 2) /* take raw kernel stacks too; kmod only */
#define TRACEDEC_RECORD_NO_SCHED (1U << 3) /* no context switches and wake-ups */
#define TRACEDEC_RECORD_NO_WAIT_STACKS (1U << 4) /* switches and wake-ups have no stacks */
#define TRACEDEC_RECORD_NO_CHILDREN (1U << 5) /* leave out the children that @pids have already */
#define TRACEDEC_RECORD_NO_RUNTIMES (1U << 6) /* do not read Python, Java or JavaScript frames */

#define TRACEDEC_WAIT_STACKS_ALL UINT32_MAX

#define TRACEDEC_MAX_EVENTS 16

/**
 * struct tracedec_record_event - one of the events of a recording; zero means the default
 * @size: sizeof(struct tracedec_record_event)
 * @name: as &tracedec_record_opts.event, or a probe: "sched:sched_switch", "kprobe:vfs_write",
 *	"uprobe:libc:malloc", "usdt:libstdc++:libstdcxx:throw", "mem:0x601040/8:w". The hits of the
 *	recording process itself are left out.
 * @value: what to store with each hit of a probe: "arg0" to "arg5", or a tracepoint's field
 * @period: one sample in this many events. By default a probe takes every hit, and any other event
 *	has the rate of &struct tracedec_record_opts.
 * @frequency: samples a second on each CPU, instead of @period
 */
struct tracedec_record_event {
	size_t size;
	const char *name;
	const char *value;
	uint64_t period;
	uint64_t frequency;
};

/**
 * struct tracedec_record_opts - what to record; zero means the default in every member
 * @size: sizeof(struct tracedec_record_opts)
 * @flags: TRACEDEC_RECORD_*
 * @frequency: samples a second on each CPU; 999 by default
 * @period: sample once in this many events, instead of at a frequency
 * @event: "cycles", "cpu-clock", "cache-misses:u", "r01c2"; by default cycles where a PMU counts
 *	them, and cpu-clock where it does not or when it stops
 * @backend: "kmod", "bpf", "perf", or "auto" for the first that works
 * @command: a program and its arguments, ending in NULL. It is run, and the recording ends when it
 *	does. Unless there is another target, the target is this command and its descendants.
 * @pids: record these running processes and their descendants; the caller may be one
 * @nr_pids: entries in @pids
 * @cgroup: record this cgroup and those below it: a directory, or a path in the cgroup v2 hierarchy
 * @duration_ns: stop after this long
 * @ring_size: bytes of ring for each CPU; by default chosen from the memory and the CPU count
 * @stack_size: the most bytes of stack in a snapshot; 256 KiB by default
 * @wait_stacks: stacks a second that each CPU may take of waiting threads and their wakers, or
 *	TRACEDEC_WAIT_STACKS_ALL
 * @keep: hold only about this many bytes of the newest data, in memory, and write them at the end
 * @notify: called on the recording thread with what the user should know at once. @code is a
 *	health code, "snapshot" when one has been written or has failed, or "backend-limits".
 * @notify_arg: passed to @notify
 * @cpus: sample the target only on these CPUs; without another target, every process is one
 * @nr_cpus: entries in @cpus
 * @events: instead of @event, up to TRACEDEC_MAX_EVENTS events. Each has its own rings. A kprobe or
 *	uprobe starts a child process, which removes the probe if the caller is killed.
 * @nr_events: entries in @events
 * @rotate_ns: begin a new file this often: "PATH.1", "PATH.2" and so on, each of which opens alone
 * @max_files: with @rotate_ns, remove the oldest files of this recording beyond so many
 */
struct tracedec_record_opts {
	size_t size;
	uint32_t flags;
	uint32_t frequency;
	uint64_t period;
	const char *event;
	const char *backend;
	const char *const *command;
	const int32_t *pids;
	size_t nr_pids;
	const char *cgroup;
	uint64_t duration_ns;
	uint64_t ring_size;
	uint32_t stack_size;
	uint32_t wait_stacks;
	uint64_t keep;
	void (*notify)(const char *code, const char *message, void *arg);
	void *notify_arg;
	const int32_t *cpus;
	size_t nr_cpus;
	const struct tracedec_record_event *const *events;
	size_t nr_events;
	uint64_t rotate_ns;
	uint64_t max_files;
};

/**
 * struct tracedec_record_summary - how a recording went; members may be added at the end
 * @backend: "kmod", "bpf" or "perf"
 * @event: the event that was sampled last, or the names of all if there are several
 * @samples: samples stored, without those of idle CPUs
 * @idle: samples of idle CPUs
 * @lost: samples that were taken but did not fit in a ring
 * @switches: context switches stored
 * @bytes: the size of the trace
 * @duration_ns: its length
 * @command_status: how the command ended, as waitpid() gives it; -1 if there was none, or if it
 *	outlived the recording
 */
struct tracedec_record_summary {
	const char *backend;
	const char *event;
	uint64_t samples;
	uint64_t idle;
	uint64_t lost;
	uint64_t switches;
	uint64_t bytes;
	uint64_t duration_ns;
	int64_t command_status;
};

/**
 * tracedec_recorder_open() - prepare a recording
 * @path: the file to write, or "-" for standard output; a command's own output then goes to
 *	standard error. An existing file is kept as "@path.old" once the recording has begun.
 * @opts: what to record; it must name a target. It is copied, with all that it points to.
 * @recorder: set on success
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_recorder_open(const char *path, const struct tracedec_record_opts *opts,
			   struct tracedec_recorder **recorder, struct tracedec_error *err);

/**
 * tracedec_recorder_run() - record, once, until the targets end, time is up or it is stopped
 * @recorder: the recorder
 * @err: the failure, or NULL
 *
 * A command that outlives the recording gets SIGTERM. After a failure to write, the file holds what
 * came before it.
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_recorder_run(struct tracedec_recorder *recorder, struct tracedec_error *err);

/**
 * tracedec_recorder_stop() - make tracedec_recorder_run() finish the trace and return
 * @recorder: the recorder
 *
 * Async-signal-safe.
 */
void tracedec_recorder_stop(struct tracedec_recorder *recorder);

/**
 * tracedec_recorder_snapshot() - ask for what @keep holds to be written to a numbered file
 * @recorder: the recorder, which goes on recording
 *
 * Async-signal-safe.
 */
void tracedec_recorder_snapshot(struct tracedec_recorder *recorder);

/**
 * tracedec_recorder_summary() - read the counts of a recording
 * @recorder: the recorder, which is not running
 *
 * Return: the summary, which is valid until the recorder is closed.
 */
const struct tracedec_record_summary *tracedec_recorder_summary(struct tracedec_recorder *recorder);

/**
 * tracedec_recorder_cache_binaries() - copy the sampled binaries into the user's build-ID cache
 * @recorder: the recorder, which has run
 * @err: the failure, or NULL
 *
 * A session finds them there after they have been rebuilt or removed.
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_recorder_cache_binaries(struct tracedec_recorder *recorder,
				     struct tracedec_error *err);

/**
 * tracedec_recorder_close() - free a recorder
 * @recorder: the recorder, or NULL
 */
void tracedec_recorder_close(struct tracedec_recorder *recorder);

#ifdef __cplusplus
}
#endif

#endif
