/* SPDX-License-Identifier: GPL-2.0-only */
/* Which tasks are targets, and what the recorder's PID namespace calls them. */
#ifndef BPF_TARGET_H
#define BPF_TARGET_H

#include "maps.h"

#define MAX_CGROUP_DEPTH 32 /* below the target */

/* A process id and a thread id, in one word. */
#define IDS(pid, tid) ((__u64)(__u32)(pid) << 32 | (__u32)(tid))
#define IDS_PID(ids) ((__u32)((ids) >> 32))
#define IDS_TID(ids) ((__u32)(ids))
#define IDS_IDLE IDS(TRACECAP_PID_IDLE, TRACECAP_PID_IDLE)
#define IDS_OTHER IDS(TRACECAP_PID_OTHER, TRACECAP_PID_OTHER)

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* pid_nr_ns(), of the struct pid at an address. */
__noinline __u32 number_in_namespace(__u64 address)
{
	struct pid *pid = (struct pid *)address;
	struct upid *upid = upid_at(pid, namespace_level);

	if (!pid || BPF_CORE_READ(pid, level) < namespace_level ||
	    (__u64)BPF_CORE_READ(upid, ns) != namespace_address)
		return TRACECAP_PID_OTHER;
	return BPF_CORE_READ(upid, nr);
}

static __always_inline __u64 task_ids(struct task_struct *task)
{
	__u32 pid, tid = TASK_READ(task, pid);

	if (!namespace_level || !tid)
		return IDS(TASK_READ(task, tgid), tid);
	tid = number_in_namespace((__u64)BPF_CORE_READ(task, thread_pid));
	pid = number_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
	return pid == TRACECAP_PID_OTHER || tid == TRACECAP_PID_OTHER ? IDS_OTHER : IDS(pid, tid);
}

/* A task that has been reaped has no struct pid, but has still to leave the CPU. */
static __always_inline __u64 running_task_ids(struct task_struct *task, struct cpu_state *cpu)
{
	__u64 ids = task_ids(task);

	return ids == IDS_OTHER && cpu->task == (__u64)task ? cpu->task_ids : ids;
}

static __always_inline bool in_target_cgroup(struct task_struct *task)
{
	struct css_set *set = TASK_READ(task, cgroups);
	struct cgroup_subsys_state *css = &TASK_READ(set, dfl_cgrp)->self;

	for (int depth = 0; css && depth <= MAX_CGROUP_DEPTH; depth++) {
		struct cgroup *cgroup = TASK_READ(css, cgroup);
		struct kernfs_node *node = TASK_READ(cgroup, kn);

		if (TASK_READ(node, id) == settings.cgroup_id)
			return true;
		css = TASK_READ(css, parent);
	}
	return false;
}

static __always_inline __u64 *target_word(__u64 pid)
{
	__u64 index = pid / TARGETS_PER_WORD;

	barrier_var(index);
	return &target_fields[index % (MAX_PIDS / TARGETS_PER_WORD)];
}

static __always_inline __u64 target_field(__u32 pid)
{
	return READ_ONCE(*target_word(pid)) >> TARGET_SHIFT(pid) & TARGET_FIELD_MASK;
}

static __always_inline void set_target(__u32 pid, bool target)
{
	__sync_fetch_and_add(target_word(pid), (target - target_field(pid)) << TARGET_SHIFT(pid));
}

/* An idle task is one only when all are. */
static __always_inline bool is_target(struct task_struct *task, __u64 ids)
{
	if (ids == IDS_OTHER)
		return false;
	if (settings.filter == FILTER_NONE)
		return true;
	if (ids == IDS_IDLE)
		return false;
	if (settings.filter == FILTER_CGROUP)
		return in_target_cgroup(task);
	return target_field(IDS_PID(ids));
}

/* What a record may say of a task. */
static __always_inline __u64 public_ids(__u64 ids, bool target)
{
	return target || ids == IDS_IDLE ? ids : IDS_OTHER;
}

#endif
