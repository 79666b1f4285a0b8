// SPDX-License-Identifier: GPL-2.0-only
/*
 * The target filter, which is tested before anything of a task is copied.
 *
 * A set of processes is a bitmap over all process ids, which an NMI can test and a fork can never
 * find full. Every new process takes its parent's bit, set or clear. That covers the reuse of ids,
 * so nothing is done on exit, and a task is a target up to its very last switch.
 */
#include <linux/cgroup.h>
#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <trace/events/sched.h>

#include "targets.h"

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct targets *targets = data;

	if (thread_group_leader(child))
		assign_bit(child->tgid, targets->processes,
			   test_bit(parent->tgid, targets->processes));
}

#ifdef CONFIG_CGROUPS
static int get_cgroup(struct targets *targets, int fd)
{
	struct cgroup *cgroup = cgroup_get_from_fd(fd);

	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);
	targets->cgroup = cgroup;
	return 0;
}

static void put_cgroup(struct targets *targets)
{
	if (targets->cgroup)
		cgroup_put(targets->cgroup);
}
#else
static int get_cgroup(struct targets *targets, int fd)
{
	return -EOPNOTSUPP;
}

static void put_cgroup(struct targets *targets)
{
}
#endif

/* @targets is zeroed, and is detached and destroyed even if this fails. */
int targets_init(struct targets *targets, const struct tracecap_config *config)
{
	targets->kind = config->target;
	targets->ns = get_pid_ns(task_active_pid_ns(current));

	switch (config->target) {
	case TRACECAP_TARGET_PROCESSES:
		targets->processes =
			kvcalloc(BITS_TO_LONGS(PID_MAX_LIMIT), sizeof(long), GFP_KERNEL_ACCOUNT);
		if (!targets->processes)
			return -ENOMEM;
		return probe_attach(&targets->fork, sched_process_fork, on_fork, targets);
	case TRACECAP_TARGET_CGROUP:
		return get_cgroup(targets, config->cgroup_fd);
	default:
		return 0;
	}
}

void targets_detach(struct targets *targets)
{
	probe_detach(&targets->fork);
}

void targets_destroy(struct targets *targets)
{
	kvfree(targets->processes);
	put_cgroup(targets);
	put_pid_ns(targets->ns);
}

int targets_add_process(struct targets *targets, u32 pid)
{
	struct task_struct *task;
	int err = -ESRCH;

	if (targets->kind != TRACECAP_TARGET_PROCESSES)
		return -EINVAL;

	rcu_read_lock();
	task = pid_task(find_pid_ns(pid, targets->ns), PIDTYPE_PID);
	if (task) {
		set_bit(task->tgid, targets->processes);
		/* If the process has gone by now, its id may have been reused after on_fork() ran. */
		smp_mb__after_atomic();
		if (task_tgid_nr_ns(task, targets->ns))
			err = 0;
		else
			clear_bit(task->tgid, targets->processes);
	}
	rcu_read_unlock();
	return err;
}

bool targets_contain(const struct targets *targets, struct task_struct *task)
{
	bool inside;

	switch (targets->kind) {
	case TRACECAP_TARGET_PROCESSES:
		return test_bit(task->tgid, targets->processes);
	case TRACECAP_TARGET_CGROUP:
		rcu_read_lock();
		inside = task->pid && task_under_cgroup_hierarchy(task, targets->cgroup);
		rcu_read_unlock();
		return inside;
	default:
		return true;
	}
}

/* Outside the initial namespace, a task that has been reaped has no ids any more. */
struct task_ids targets_ids(const struct targets *targets, struct task_struct *task)
{
	struct task_ids ids = { task->tgid, task->pid };

	if (likely(!targets->ns->level) || !task->pid)
		return ids;
	ids.pid = task_tgid_nr_ns(task, targets->ns);
	ids.tid = task_pid_nr_ns(task, targets->ns);
	return ids.pid && ids.tid ? ids : OTHER_TASK;
}
