// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "capture/events/perf_event_open.h"
#include "capture/targets/proc.h"
#include "capture/uprobes/inheritance.h"
#include "trace/thread_info.h"

static int hold(struct uprobe_inheritance *inheritance, struct perf_event_attr attr, u32 pid,
		u32 tid)
{
	int fd;

	if (!array_reserve(&inheritance->held, inheritance->held.count + 1))
		return -ENOMEM;
	attr.disabled = 1;
	fd = perf_event_open_retrying(attr, tid, -1, 0);
	if (fd < 0)
		return fd == -ESRCH ? 0 : fd;
	inheritance->held.items[inheritance->held.count++] = (struct held_event){ fd, pid };
	return 0;
}

static int hold_uprobes(struct uprobe_inheritance *inheritance, u32 pid, u32 tid)
{
	int ret = 0;

	array_for_each(spec, &inheritance->uprobes)
		ret = ret   ?:
			      hold(inheritance,
				   (struct perf_event_attr){ .type = (*spec)->attr.type,
							     .config = (*spec)->attr.config },
				   pid, tid);
	return ret;
}

static int add_thread(struct uprobe_inheritance *inheritance, u32 pid, u32 tid)
{
	const struct perf_event_attr no_swap = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
		.inherit = 1,
	};
	/* Its copies end with it, so it is held whatever becomes of the process. */
	int ret = inheritance->follows_forks ? -EINVAL : hold(inheritance, no_swap, 0, tid);

	if (ret != -EINVAL)
		return ret;
	inheritance->follows_forks = true;
	return hold_uprobes(inheritance, pid, tid);
}

int uprobe_inheritance_add_process(struct uprobe_inheritance *inheritance, u32 pid,
				   bool before_exec)
{
	struct id_list tids = {};
	int ret = inheritance->uprobes.count ? proc_list_threads(pid, before_exec, &tids) : 0;

	array_for_each(tid, &tids)
		ret = ret ?: add_thread(inheritance, pid, *tid);
	array_free(&tids);
	return ret;
}

static void release(struct uprobe_inheritance *inheritance, u32 pid)
{
	for (size_t i = inheritance->held.count; i--;) {
		if (inheritance->held.items[i].pid != pid)
			continue;
		close(inheritance->held.items[i].fd);
		inheritance->held.items[i] = inheritance->held.items[--inheritance->held.count];
	}
}

int uprobe_inheritance_side_band(struct uprobe_inheritance *inheritance,
				 const struct record *record)
{
	if (!inheritance->follows_forks)
		return 0;
	if (record->type == RECORD_EXIT && record->tid == record->pid)
		release(inheritance, record->pid);
	if (record->type == RECORD_FORK && fork_creates_process(record))
		return hold_uprobes(inheritance, record->pid, record->pid);
	return 0;
}

void uprobe_inheritance_free(struct uprobe_inheritance *inheritance)
{
	array_for_each(event, &inheritance->held)
		close(event->fd);
	array_free(&inheritance->held);
	array_free(&inheritance->uprobes);
}
