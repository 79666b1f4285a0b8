// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "symbolize/thread_cache.h"

#define MAX_LAYOUTS 1024
#define MAX_KEPT_LAYOUTS 256 /* from one block to the next */

struct layout_entry {
	const struct address_space *space;
	u64 generation; /* in which it was last compared with the process table */
	struct layout *layout;
};

void thread_cache_init(struct thread_cache *thread_cache, struct process_table *process_table,
		       struct intern_cache *intern_cache, const struct tracedec_open_opts *filters)
{
	*thread_cache = (struct thread_cache){
		.process_table = process_table,
		.intern_cache = intern_cache,
		.filters = filters,
		.threads = TABLE(struct cached_thread, tid),
		.layouts = TABLE(struct layout_entry, space),
		.generation = 1,
	};
}

void thread_cache_clear(struct thread_cache *thread_cache)
{
	struct layout_entry *entry;

	table_for_each(entry, &thread_cache->layouts) {
		if (entry->layout)
			array_free(&entry->layout->ranges);
		free(entry->layout);
	}
	table_free(&thread_cache->layouts);
	table_free(&thread_cache->threads);
	thread_cache->last = NULL;
}

void thread_cache_trim(struct thread_cache *thread_cache)
{
	if (unlikely(thread_cache->layouts.count > MAX_LAYOUTS))
		thread_cache_clear(thread_cache);
}

void thread_cache_refresh(struct thread_cache *thread_cache)
{
	if (thread_cache->layouts.count > MAX_KEPT_LAYOUTS)
		thread_cache_clear(thread_cache);
	table_clear(&thread_cache->threads);
	thread_cache->last = NULL;
	thread_cache->generation++;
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

/* An empty list holds every id. */
static bool is_listed(s32 id, const s32 *ids, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (ids[i] == id)
			return true;
	}
	return !count;
}

static bool is_called(const struct tracedec_thread *thread, const char *name)
{
	return !strcmp(name, thread->name) || !strcmp(name, thread->process_name);
}

static bool passes(const struct tracedec_open_opts *filters, const struct tracedec_thread *thread)
{
	bool named = filters->comm ? is_called(thread, filters->comm) : !filters->comms;

	for (const char *const *name = filters->comms; name && *name; name++)
		named |= is_called(thread, *name);
	if (filters->cgroup && !(thread->cgroup && is_in_cgroup(thread->cgroup, filters->cgroup)))
		return false;
	/* Where perf printed one number, that is the thread's. */
	return named && is_listed(thread->tid, filters->tids, filters->nr_tids) &&
	       is_listed(thread->pid < 0 ? thread->tid : thread->pid, filters->pids,
			 filters->nr_pids);
}

static bool look_up(struct thread_cache *thread_cache, struct cached_thread *cached,
		    const char *comm, u64 time)
{
	struct intern_cache *intern_cache = thread_cache->intern_cache;
	struct thread thread;
	struct task task;
	char number[16];

	process_table_task(thread_cache->process_table, cached->pid, cached->tid, time, &task);
	comm = comm ?: task.comm ?: task.process_comm;
	if (!comm && cached->tid != TRACECAP_PID_IDLE)
		snprintf(number, sizeof(number), ":%d", (s32)cached->tid);
	comm = comm ?: cached->tid == TRACECAP_PID_IDLE ? "swapper" : number;
	thread.public = (struct tracedec_thread){
		.name = intern_cache_string(intern_cache, comm),
		.process_name = intern_cache_string(intern_cache, task.process_comm ?: comm),
		.cgroup = intern_cache_string(intern_cache, task.cgroup),
		.pid = (s32)task.pid,
		.tid = (s32)cached->tid,
		.start_ns = task.start,
		.process_start_ns = task.process_start,
		.command = intern_cache_string(intern_cache, task.command),
	};
	thread.wanted = !intern_cache->failed && passes(thread_cache->filters, &thread.public);
	cached->thread = intern_cache_add(intern_cache, &thread, sizeof(thread));
	cached->space = task.space;
	cached->from = task.from;
	cached->until = task.until;
	return cached->thread;
}

const struct cached_thread *thread_cache_find(struct thread_cache *thread_cache, u32 pid, u32 tid,
					      const char *comm, u64 time)
{
	struct cached_thread *cached = thread_cache->last;

	if (!cached || cached->tid != tid || cached->pid != pid) {
		cached = table_add(&thread_cache->threads,
				   &(struct cached_thread){ .pid = pid, .tid = tid });
		thread_cache->last = cached;
	}
	if (!cached)
		return NULL;
	if (cached->thread && time >= cached->from && time < cached->until &&
	    (!comm || !strcmp(comm, cached->thread->name)))
		return cached;
	return look_up(thread_cache, cached, comm, time) ? cached : NULL;
}

struct layout *thread_cache_layout(struct thread_cache *thread_cache,
				   const struct address_space *space, u64 time)
{
	struct layout_entry *entry = table_add(&thread_cache->layouts, &space);
	struct layout *layout;

	if (entry && !entry->layout)
		entry->layout = calloc(1, sizeof(*entry->layout));
	layout = entry ? entry->layout : NULL;
	if (!layout || !space)
		return layout;
	if (entry->generation == thread_cache->generation && time >= layout->from &&
	    time < layout->until)
		return layout;
	if (process_table_layout(thread_cache->process_table, space, time, layout))
		return NULL;
	entry->generation = thread_cache->generation;
	return layout;
}
