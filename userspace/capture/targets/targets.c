// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/descriptors.h"
#include "capture/targets/proc.h"
#include "capture/backend/side_band.h"
#include "base/sysfile.h"
#include "capture/targets/targets.h"

/* A child that is born while we attach may have been missed, so look again this often. */
#define ATTACH_PASSES 3

#define KTHREADD_PID 2

/**
 * struct target - a process
 * @pid: its id
 * @new_maps: executable mappings that it has made since its holes were last read
 * @described: the trace has its threads and mappings
 * @exited: the side band said that its main thread has
 * @gone: the last targets_prune() did not find it
 */
struct target {
	u32 pid;
	u32 new_maps;
	bool described;
	bool exited;
	bool gone;
};

static int attach_process(struct targets *targets, u32 pid, bool on_exec,
			  struct tracedec_error *err)
{
	struct capture *capture = targets->capture;
	int ret = side_band_add_process(&capture->side_band, pid, on_exec, err);

	return ret ?: capture_add_process(capture, pid, err);
}

/* Takes the result of an attach whose failure does not end the recording. */
static void count_if_lost(struct targets *targets, int ret)
{
	if (ret && ret != -ESRCH)
		targets->capture->targets_lost++;
}

static int name_process(struct targets *targets, s32 id, struct tracedec_error *err)
{
	u32 pid = id > 0 ? proc_process_of(id) : 0;
	struct pollfd *ended;

	if (pid && table_find(&targets->known, &pid))
		return 0;
	ended = array_add(&targets->named);
	if (!ended)
		return fail_memory(err);
	*ended = (struct pollfd){ pid ? syscall(SYS_pidfd_open, pid, 0) : -1, POLLIN, 0 };
	if (pid && ended->fd < 0 && errno != ESRCH)
		return fail_errno(err, "cannot watch process %d: %m", id);
	if (ended->fd < 0 || poll(ended, 1, 0) > 0)
		return fail(
			err, -ESRCH,
			"cannot record process %d: no such process; \"ps\" lists those that run",
			id);
	descriptors_leave_room(ended->fd);
	return table_add(&targets->known, &pid) ? 0 : fail_memory(err);
}

struct process_parent {
	u32 pid;
	u32 parent;
};

/* Adds the descendants of the known processes, but for the recorder and its own. */
static int find_descendants(struct targets *targets)
{
	ARRAY(struct process_parent) others = {};
	struct id_list pids = {};
	int ret = sysfile_list(&pids, "/proc");
	u32 self = getpid(), count = 0;

	for (size_t i = 0; !ret && i < pids.count; i++) {
		struct proc_stat stat;
		u32 pid = pids.items[i];

		if (pid != self && !table_find(&targets->known, &pid) &&
		    proc_stat(pid, pid, &stat) &&
		    !array_push(&others, ((struct process_parent){ pid, stat.parent })))
			ret = -ENOMEM;
	}
	/* Once ids have wrapped, a child can come before its parent. */
	while (!ret && count != targets->known.count) {
		count = targets->known.count;
		array_for_each(other, &others) {
			if (table_find(&targets->known, &other->parent) &&
			    !table_add(&targets->known, &other->pid))
				ret = -ENOMEM;
		}
	}
	array_free(&others);
	array_free(&pids);
	return ret;
}

/* The side band and the switches take a descriptor for each thread on each CPU, and an event two. */
static bool threads_fit_descriptors(const struct targets *targets)
{
	const struct capture *capture = targets->capture;
	const struct target *target;
	u64 threads = 0;

	table_for_each(target, &targets->known)
		threads += proc_count_threads(target->pid);
	return threads * capture->config.nr_present * 2 * (1 + capture_nr_events(capture)) <=
	       descriptors_limit();
}

/* If that is not permitted, the threads are tried one by one after all. */
static int sample_all_processes(struct targets *targets, struct tracedec_error *err)
{
	struct capture *capture = targets->capture;
	int ret = 0;

	targets->filter_events = side_band_follow_all(&capture->side_band);
	for (size_t i = 0; !ret && targets->filter_events && i < capture_nr_events(capture); i++) {
		struct backend *backend = capture_backend_at(capture, i);

		if (!probe_is_per_thread(i ? &capture->extras[i - 1].config : &capture->config))
			ret = backend->ops->sample_all_processes(backend, err);
	}
	return ret;
}

static int attach_running(struct targets *targets, const struct tracedec_record_opts *opts,
			  struct tracedec_error *err)
{
	bool children = !(opts->flags & TRACEDEC_RECORD_NO_CHILDREN);
	/* Counters of tasks are inherited, and must not be added a second time. */
	int passes = capture_is_inherited(targets->capture) ? 1 : ATTACH_PASSES;
	u32 done = 0, named;
	int ret;

	targets->any_named = true;
	for (size_t i = 0; i < opts->nr_pids; i++) {
		ret = name_process(targets, opts->pids[i], err);
		if (ret)
			return ret;
	}
	for (named = targets->known.count; passes--;) {
		ret = children ? find_descendants(targets) : 0;
		if (ret)
			return fail(err, ret, "cannot list the processes in /proc: %m");
		if (done == targets->known.count)
			break;
		if (!done && targets->capture->backend->ops->sample_all_processes &&
		    !threads_fit_descriptors(targets))
			ret = sample_all_processes(targets, err);
		if (ret)
			return ret;
		for (; done < targets->known.count; done++) {
			const struct target *target = table_at(&targets->known, done);

			ret = attach_process(targets, target->pid, false, err);
			/* A descendant may have gone, or have become another user's. */
			if (ret && (done < named || (ret != -ESRCH && ret != -EACCES)))
				return ret;
			count_if_lost(targets, ret);
		}
	}
	return 0;
}

static int list_members(const char *directory, struct id_list *pids)
{
	char path[PATH_MAX], line[32];
	FILE *members;
	int ret = 0;

	snprintf(path, sizeof(path), "%s/cgroup.procs", directory);
	members = fopen(path, "re");
	if (!members)
		return errno == ENOMEM ? -ENOMEM : 0;
	while (!ret && fgets(line, sizeof(line), members))
		ret = array_push(pids, strtoul(line, NULL, 10)) ? 0 : -ENOMEM;
	fclose(members);
	return ret;
}

int targets_list_cgroup(const char *path, struct id_list *pids)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;
	int ret;

	/* A cgroup may be removed at any time. */
	if (!directory)
		return errno == ENOMEM ? -ENOMEM : 0;
	ret = list_members(path, pids);
	while (!ret && (entry = readdir(directory))) {
		char *child;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		if (asprintf(&child, "%s/%s", path, entry->d_name) < 0) {
			ret = -ENOMEM;
			break;
		}
		ret = targets_list_cgroup(child, pids);
		free(child);
	}
	closedir(directory);
	return ret;
}

static int find_all(struct targets *targets, struct tracedec_error *err)
{
	char *cgroup = targets->capture->cgroup_path;
	struct id_list pids = {};
	int ret = cgroup ? targets_list_cgroup(cgroup, &pids) : sysfile_list(&pids, "/proc");

	array_for_each(pid, &pids) {
		if (*pid && !table_add(&targets->known, pid))
			ret = -ENOMEM;
	}
	array_free(&pids);
	return ret ? fail(err, ret, "cannot list the processes in %s: %m", cgroup ?: "/proc") : 0;
}

int targets_attach(struct targets *targets, struct capture *capture,
		   const struct tracedec_record_opts *opts, u32 command, struct record_queue *queue,
		   struct tracedec_error *err)
{
	struct target *target;
	int ret;

	targets->capture = capture;
	targets->known = TABLE(struct target, pid);
	targets->proc_usable = proc_is_ours();
	if (capture->config.on_exec)
		return attach_process(targets, command, true, err);

	ret = opts->nr_pids ? attach_running(targets, opts, err) : find_all(targets, err);
	if (ret)
		return ret;
	table_for_each(target, &targets->known) {
		target->described = true;
		if (!proc_scan(target->pid, queue))
			return fail_memory(err);
	}
	return 0;
}

void targets_free(struct targets *targets)
{
	array_for_each(ended, &targets->named) {
		if (ended->fd >= 0)
			close(ended->fd);
	}
	array_free(&targets->named);
	table_free(&targets->known);
	record_queue_free(&targets->scan);
	record_queue_free(&targets->unmapped);
}

/* Makes sure that the trace describes a process. NULL if memory ran out. */
static struct target *describe(struct targets *targets, u32 pid)
{
	struct target *target = table_add(&targets->known, &pid);

	if (!target || likely(target->described))
		return target;
	target->described = true;
	return !targets->proc_usable || proc_scan(pid, &targets->scan) ? target : NULL;
}

/*
 * The kernel takes its events from a task that runs a set-user-ID program, and reports an exit. If
 * the back end still sees it in user mode, follow it anew.
 */
static bool see_event(struct targets *targets, const struct record *event)
{
	struct target *target;

	if (!event->stack || event->pid == TRACECAP_PID_IDLE || event->pid == ID_UNKNOWN)
		return true;
	target = describe(targets, event->pid);
	if (!target || likely(!target->exited) || event->tid != event->pid ||
	    !event->stack->user.valid || targets->capture->config.target != TARGET_PROCESSES ||
	    targets->capture->backend->host_flags & HOST_PER_TASK)
		return target;
	target->exited = target->described = false;
	side_band_add_process(&targets->capture->side_band, event->pid, false, NULL);
	return describe(targets, event->pid);
}

/* It gets its name after the fork, and on some kernels the side band does not tell of that. */
static bool is_new_kernel_thread(const struct targets *targets, const struct record *record)
{
	return targets->capture->config.target == TARGET_SYSTEM && record->type == RECORD_FORK &&
	       record->fork.parent_pid == KTHREADD_PID;
}

bool targets_match(struct targets *targets, const struct record *record)
{
	const struct capture *capture = targets->capture;
	struct target *target;

	if (capture->side_band.target == capture->config.target || record->pid == ID_UNKNOWN)
		return true;
	target = table_find(&targets->known, &record->pid);
	if (record->type != RECORD_FORK)
		return target;
	if (table_find(&targets->known, &record->fork.parent_pid))
		return true;
	/* Another process has taken the id of a target that has ended. */
	if (target && target->exited)
		table_remove(&targets->known, target);
	return false;
}

bool targets_own_event(const struct targets *targets, const struct record *event)
{
	bool switch_in = event->type == RECORD_SWITCH && event->pid == ID_UNKNOWN;

	return table_find(&targets->known, switch_in ? &event->sched.next_pid : &event->pid);
}

bool targets_update(struct targets *targets, const struct record *record)
{
	struct target *target;

	if (record_is_event(record->type))
		return see_event(targets, record);
	count_if_lost(targets,
		      uprobe_inheritance_side_band(&targets->capture->inheritance, record));
	if (record->type == RECORD_MAP && record->map.kind == MAP_KIND_CODE) {
		target = table_find(&targets->known, &record->pid);
		if (target)
			target->new_maps++;
		return true;
	}
	if (record->type == RECORD_EXIT && record->tid == record->pid) {
		target = table_find(&targets->known, &record->pid);
		if (target)
			target->exited = true;
		return true;
	}
	if (record->type == RECORD_FORK) {
		if (record->fork.parent_pid && !describe(targets, record->fork.parent_pid))
			return false;
		if (record->pid == record->fork.parent_pid)
			return true;
	} else if (record->type != RECORD_THREAD || record->thread.change != THREAD_EXEC) {
		return true;
	}
	target = table_add(&targets->known, &record->pid);
	if (target)
		*target = (struct target){ .pid = record->pid,
					   .described = !is_new_kernel_thread(targets, record) };
	return target;
}

void targets_invalidate(struct targets *targets)
{
	struct target *target;

	table_for_each(target, &targets->known)
		target->described = false;
}

void targets_reattach(struct targets *targets)
{
	struct backend *backend = targets->capture->backend;
	struct target *target;

	if (!(backend->host_flags & HOST_PER_TASK) ||
	    targets->capture->config.target != TARGET_PROCESSES)
		return;
	/* The id of one that has exited may be another's by now. */
	table_for_each(target, &targets->known) {
		struct proc_stat stat;

		if (!target->exited ||
		    (proc_stat(target->pid, target->pid, &stat) && stat.state == 'Z'))
			count_if_lost(targets,
				      backend->ops->add_process(backend, target->pid, NULL));
	}
}

void targets_prune(struct targets *targets)
{
	for (u32 i = targets->known.count; i--;) {
		struct target *target = table_at(&targets->known, i);
		bool gone = kill(target->pid, 0) && errno == ESRCH;

		/* The rings may still hold records of one that has only just gone. */
		if (gone && target->gone)
			table_remove(&targets->known, target);
		else
			target->gone = gone;
	}
}

bool targets_find_unmapped(struct targets *targets, u32 new_maps)
{
	struct target *target;

	table_for_each(target, &targets->known) {
		if (target->new_maps < new_maps || target->exited || !targets->proc_usable)
			continue;
		target->new_maps = 0;
		if (!proc_scan_unmapped(target->pid, &targets->unmapped))
			return false;
		targets->unmapped_at = clock_now();
	}
	return true;
}

bool targets_queue_unmapped(struct targets *targets, struct record_queue *queue)
{
	if (queue->limit < targets->unmapped_at)
		return true;
	array_for_each(record, &targets->unmapped.records) {
		record->time = queue->limit;
		if (!array_push(&queue->records, *record))
			return false;
	}
	record_queue_clear(&targets->unmapped);
	return true;
}

bool targets_ended(struct targets *targets)
{
	while (targets->named.count) {
		struct pollfd *last = &targets->named.items[targets->named.count - 1];

		if (poll(last, 1, 0) <= 0)
			return false;
		close(last->fd);
		targets->named.count--;
	}
	return targets->any_named;
}
