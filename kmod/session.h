/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRACECAP_SESSION_H
#define TRACECAP_SESSION_H

#include <linux/cpumask.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>
#include <asm/local64.h>

#include "hits.h"
#include "lists.h"
#include "ring.h"
#include "targets.h"
#include "wait_budget.h"
#include "wake_context.h"

/**
 * struct session_cpu - the part of a session that only one CPU writes
 * @rings: by enum tracecap_ring_kind
 * @overflows: see struct tracecap_counters
 * @samples: likewise
 * @samples_lost: likewise
 * @snapshots_cut: likewise
 * @throttles: likewise
 * @sched: likewise
 * @sched_lost: likewise
 * @wait_stacks_skipped: likewise
 * @past_off_pmu_ns: of events that are gone; under the session's lock, from any CPU
 * @incoming: the ids of the last target that was switched in
 * @incoming_pid: which task that was, in the initial namespace
 * @budget: for wait stacks
 * @wake_context: which softirq or timer it serves
 * @hits: of a probe
 * @in_probe: a handler is using @hits
 */
struct session_cpu {
	struct ring rings[TRACECAP_RING_KINDS];
	local64_t overflows;
	local64_t samples;
	local64_t samples_lost;
	local64_t snapshots_cut;
	local64_t throttles;
	local64_t sched;
	local64_t sched_lost;
	local64_t wait_stacks_skipped;
	u64 past_off_pmu_ns;
	struct task_ids incoming;
	pid_t incoming_pid;
	struct wait_budget budget;
	struct wake_context wake_context;
	struct hit_state hits;
	bool in_probe;
};

enum session_state {
	SESSION_READY,
	SESSION_RUNNING,
	SESSION_STOPPED,
};

/**
 * struct session - one capture, which lives as long as its file
 * @config: constant
 * @creator: the process that made it, in the initial namespace
 * @targets: the tasks that it captures
 * @lists: the linked lists that are copied with their stacks
 * @cpus: rings and counts
 * @controls: the control blocks of all rings, in pages that the reader maps
 * @readers: waiting in poll()
 * @lock: protects @state, @counters and @sched_probes, and the allocation of rings. perf takes
 *	the hotplug lock and mmap_lock inside it, so hotplug callbacks and mmap() must not take it.
 * @state: only moves forward
 * @counters: the events that are sampled
 * @sched_probes: attached while it runs
 * @hotplug: its instance of the hotplug state
 * @new_cpus: CPUs that have come online and wait for @online_work
 * @online_work: gives those CPUs their rings and events
 * @faults_link: in the list of sessions that test builds keep
 */
struct session {
	struct tracecap_config config;
	pid_t creator;
	struct targets targets;
	struct lists lists;
	struct session_cpu __percpu *cpus;
	struct tracecap_ring_control *controls;
	wait_queue_head_t readers;

	struct mutex lock; /* see above */
	enum session_state state;
	struct list_head counters;
	struct probe sched_probes[7];

	struct hlist_node hotplug;
	cpumask_var_t new_cpus;
	struct work_struct online_work;
	struct list_head faults_link;
};

int sessions_init(void);
void sessions_exit(void);

struct session *session_create(const struct tracecap_config *config);
void session_destroy(struct session *session);
int session_start(struct session *session);
int session_stop(struct session *session);
int session_status(struct session *session, struct tracecap_status *status);

static inline struct ring *session_ring(struct session *session, int cpu, int kind)
{
	return &per_cpu_ptr(session->cpus, cpu)->rings[kind];
}

/* Call it after ring_begin(), so that the records of a ring are in the order of their times. */
static inline struct tracecap_header record_header(enum tracecap_record_type type,
						   struct task_ids ids)
{
	return (struct tracecap_header){
		.type = type,
		.cpu = smp_processor_id(),
		.time = ktime_get_mono_fast_ns(),
		.pid = ids.pid,
		.tid = ids.tid,
	};
}

#endif
