// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "symbolize/thread_cache.h"

#define MAX_KEPT_LAYOUTS 256

struct layout_entry {
	const struct space *space;
	u64 round; /* in which it was last compared with the timeline */
	struct layout *layout;
};

void roster_init(struct roster *roster, struct timeline *timeline, struct catalog *catalog,
		 const struct tracedec_open_opts *filters)
{
	*roster = (struct roster){
		.timeline = timeline,
		.catalog = catalog,
		.filters = filters,
		.members = TABLE(struct member, tid),
		.layouts = TABLE(struct layout_entry, space),
		.round = 1,
	};
}

void roster_clear(struct roster *roster)
{
	struct layout_entry *entry;

	table_for_each(entry, &roster->layouts) {
		if (entry->layout)
			array_free(&entry->layout->ranges);
		free(entry->layout);
	}
	table_free(&roster->layouts);
	table_free(&roster->members);
	roster->last = NULL;
}

void roster_refresh(struct roster *roster)
{
	if (roster->layouts.count > MAX_KEPT_LAYOUTS)
		roster_clear(roster);
	table_clear(&roster->members);
	roster->last = NULL;
	roster->round++;
}

/* Is @path the cgroup @parent or below it? Slashes at the ends of either do not matter. */
static bool is_in_cgroup(const char *path, const char *parent)
{
	size_t len;

	path += strspn(path, "/");
	parent += strspn(parent, "/");
	for (len = strlen(parent); len && parent[len - 1] == '/';)
		len--;
	return !len || (!strncmp(path, parent, len) && (!path[len] || path[len] == '/'));
}

static bool passes(const struct tracedec_open_opts *filters, const struct tracedec_thread *thread)
{
	/* Where perf printed one number, that is the thread's. */
	s32 pid = thread->pid < 0 ? thread->tid : thread->pid;
	bool listed = !filters->nr_pids;

	for (size_t i = 0; i < filters->nr_pids; i++)
		listed |= filters->pids[i] == pid;
	if (filters->comm && strcmp(filters->comm, thread->name) != 0 &&
	    strcmp(filters->comm, thread->process_name) != 0)
		return false;
	if (filters->cgroup && !(thread->cgroup && is_in_cgroup(thread->cgroup, filters->cgroup)))
		return false;
	return listed;
}

static bool look_up(struct roster *roster, struct member *member, const char *comm, u64 time)
{
	struct catalog *catalog = roster->catalog;
	struct thread thread;
	struct task task;
	char number[16];

	timeline_task(roster->timeline, member->pid, member->tid, time, &task);
	comm = comm ?: task.comm ?: task.process_comm;
	if (!comm && member->tid != TRACECAP_PID_IDLE)
		snprintf(number, sizeof(number), ":%d", (s32)member->tid);
	comm = comm ?: member->tid == TRACECAP_PID_IDLE ? "swapper" : number;
	thread.public = (struct tracedec_thread){
		.name = catalog_string(catalog, comm),
		.process_name = catalog_string(catalog, task.process_comm ?: comm),
		.cgroup = catalog_string(catalog, task.cgroup),
		.pid = (s32)task.pid,
		.tid = (s32)member->tid,
		.start_ns = task.start,
		.process_start_ns = task.process_start,
	};
	thread.wanted = !catalog->failed && passes(roster->filters, &thread.public);
	member->thread = catalog_add(catalog, &thread, sizeof(thread));
	member->space = task.space;
	member->from = task.from;
	member->until = task.until;
	return member->thread;
}

const struct member *roster_member(struct roster *roster, u32 pid, u32 tid, const char *comm,
				   u64 time)
{
	struct member *member = roster->last;

	if (!member || member->tid != tid || member->pid != pid) {
		member = table_add(&roster->members, &(struct member){ .pid = pid, .tid = tid });
		roster->last = member;
	}
	if (!member)
		return NULL;
	if (member->thread && time >= member->from && time < member->until &&
	    (!comm || !strcmp(comm, member->thread->name)))
		return member;
	return look_up(roster, member, comm, time) ? member : NULL;
}

struct layout *roster_layout(struct roster *roster, const struct space *space, u64 time)
{
	struct layout_entry *entry = table_add(&roster->layouts, &space);
	struct layout *layout;

	if (entry && !entry->layout)
		entry->layout = calloc(1, sizeof(*entry->layout));
	layout = entry ? entry->layout : NULL;
	if (!layout || !space)
		return layout;
	if (entry->round == roster->round && time >= layout->from && time < layout->until)
		return layout;
	if (timeline_layout(roster->timeline, space, time, layout))
		return NULL;
	entry->round = roster->round;
	return layout;
}
