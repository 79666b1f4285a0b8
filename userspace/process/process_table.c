// SPDX-License-Identifier: GPL-2.0-only
#include <pthread.h>
#include <string.h>

#include "base/table.h"
#include "process/process_table.h"

/* What a tid stood for from some time on. */
struct version {
	struct version *older;
	u64 from;
	u64 start;
	u64 exited; /* or FOREVER; a thread runs on for a while after that */
	u32 pid;
	const char *comm;
	const char *cgroup;
};

struct tid_entry {
	u32 tid;
	struct version *newest;
};

struct pid_entry {
	u32 pid;
	struct space *newest;
};

struct timeline {
	pthread_mutex_t lock;
	struct image_store *images;
	struct table tids;
	struct table pids;
	struct space *kernel_symbols;
	struct space *kernel_modules;
	u64 unsealed; /* the earliest time that no worker has been asked about */
	u64 latest; /* of the changes so far */
};

struct timeline *timeline_new(struct image_store *images)
{
	struct timeline *timeline = calloc(1, sizeof(*timeline));

	if (!timeline)
		return NULL;
	pthread_mutex_init(&timeline->lock, NULL);
	timeline->images = images;
	timeline->tids = TABLE(struct tid_entry, tid);
	timeline->pids = TABLE(struct pid_entry, pid);
	timeline->kernel_symbols = space_new(ID_UNKNOWN, 0);
	timeline->kernel_modules = space_new(ID_UNKNOWN, 0);
	if (timeline->kernel_symbols && timeline->kernel_modules)
		return timeline;
	timeline_free(timeline);
	return NULL;
}

static void free_versions(struct version **link)
{
	while (*link) {
		struct version *version = *link;

		*link = version->older;
		free(version);
	}
}

static void free_spaces(struct space **link)
{
	while (*link) {
		struct space *space = *link;

		*link = space->older;
		space_free(space);
	}
}

void timeline_free(struct timeline *timeline)
{
	struct tid_entry *thread;
	struct pid_entry *process;

	if (!timeline)
		return;
	table_for_each(thread, &timeline->tids)
		free_versions(&thread->newest);
	table_for_each(process, &timeline->pids)
		free_spaces(&process->newest);
	table_free(&timeline->tids);
	table_free(&timeline->pids);
	space_free(timeline->kernel_symbols);
	space_free(timeline->kernel_modules);
	pthread_mutex_destroy(&timeline->lock);
	free(timeline);
}

static struct version *newest_version(const struct timeline *timeline, u32 tid)
{
	const struct tid_entry *entry = table_find(&timeline->tids, &tid);

	return entry ? entry->newest : NULL;
}

static struct space *newest_space(const struct timeline *timeline, u32 pid)
{
	const struct pid_entry *entry = table_find(&timeline->pids, &pid);

	return entry ? entry->newest : NULL;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static int add_version(struct timeline *timeline, u32 tid, const struct version *model)
{
	size_t comm_size = model->comm ? strlen(model->comm) + 1 : 0;
	size_t cgroup_size = model->cgroup ? strlen(model->cgroup) + 1 : 0;
	struct tid_entry *entry = table_add(&timeline->tids, &tid);
	struct version *version, *old;
	char *strings;

	if (!entry)
		return -ENOMEM;
	old = entry->newest;
	if (old && old->pid == model->pid && old->start == model->start &&
	    old->exited == model->exited && same_text(old->comm, model->comm) &&
	    same_text(old->cgroup, model->cgroup))
		return 0;
	version = malloc(sizeof(*version) + comm_size + cgroup_size);
	if (!version)
		return -ENOMEM;
	strings = (char *)(version + 1);
	*version = *model;
	version->older = old;
	if (model->comm)
		version->comm = memcpy(strings, model->comm, comm_size);
	if (model->cgroup)
		version->cgroup = memcpy(strings + comm_size, model->cgroup, cgroup_size);
	entry->newest = version;
	return 0;
}

static struct space *add_space(struct timeline *timeline, u32 pid, u64 time, u64 process_start)
{
	struct pid_entry *entry = table_add(&timeline->pids, &pid);
	struct space *space = entry ? space_new(pid, time) : NULL;

	if (!space)
		return NULL;
	space->process_start = process_start;
	space->older = entry->newest;
	if (space->older)
		space->older->replaced = time;
	entry->newest = space;
	return space;
}

/* The start of a new version of the record's thread: as it is now, if we know it. */
static struct version next_version(const struct timeline *timeline, const struct record *record,
				   u64 time)
{
	const struct version *old = newest_version(timeline, record->tid);
	struct version next = { .exited = FOREVER, .pid = record->pid };

	if (old && old->pid == record->pid)
		next = *old;
	next.from = time;
	return next;
}

static int apply_thread(struct timeline *timeline, const struct record *record, u64 time)
{
	const struct space *old = newest_space(timeline, record->pid);
	struct version next = next_version(timeline, record, time);

	if (record->thread.change == THREAD_EXEC) {
		if (!add_space(timeline, record->pid, time, old ? old->process_start : 0))
			return -ENOMEM;
		/* A thread that calls exec takes the place of the main thread, which has exited. */
		next.exited = FOREVER;
	}
	next.comm = record->thread.comm;
	return add_version(timeline, record->tid, &next);
}

static int apply_fork(struct timeline *timeline, const struct record *record, u64 time)
{
	const struct version *parent = newest_version(timeline, record->fork.parent_tid);
	const struct version child = {
		.from = time,
		.start = time,
		.exited = FOREVER,
		.pid = record->pid,
		.comm = parent ? parent->comm : NULL,
		.cgroup = parent ? parent->cgroup : NULL,
	};

	if (record->pid == record->tid && record->pid != record->fork.parent_pid) {
		const struct space *model = newest_space(timeline, record->fork.parent_pid);
		struct space *space = add_space(timeline, record->pid, time, time);

		if (!space || (model && space_inherit(space, model)))
			return -ENOMEM;
	}
	return add_version(timeline, record->tid, &child);
}

static int apply_cgroup(struct timeline *timeline, const struct record *record, u64 time)
{
	struct version next = next_version(timeline, record, time);

	next.cgroup = record->cgroup.path;
	return add_version(timeline, record->tid, &next);
}

static void apply_exit(struct timeline *timeline, const struct record *record, u64 time)
{
	struct version *version = newest_version(timeline, record->tid);

	if (version)
		version->exited = time;
}

static struct mapping range_at(u64 start, u64 size, u64 time)
{
	return (struct mapping){
		.start = start,
		.end = add_capped(start, size),
		.born = time,
		.symbol = "",
		.path = "",
	};
}

static int apply_map(struct timeline *timeline, const struct record *record, u64 time)
{
	const struct map_record *map = &record->map;
	struct mapping model = range_at(map->start, map->size, time);
	struct space *space = timeline->kernel_modules;
	int ret;

	if (model.start == model.end)
		return 0;
	model.kind = map->kind;
	model.offset = map->offset;
	if (map->kind != MAP_KIND_KERNEL)
		space = newest_space(timeline, record->pid) ?:
				add_space(timeline, record->pid, time, 0);
	if (!space)
		return -ENOMEM;
	if (map->kind != MAP_KIND_CODE && map->kind != MAP_KIND_DATA) {
		model.path = map->file.path;
		return space_map(space, &model);
	}
	model.image = image_store_get(timeline->images, &map->file);
	if (!model.image)
		return -ENOMEM;
	ret = space_map(space, &model);
	image_put(model.image);
	return ret;
}

/*
 * A symbol is written when a sample first touches it, but was there before. It holds from the start
 * of its batch, so that workers copy the kernel's layout once to a batch.
 */
static int apply_kernel_symbol(struct timeline *timeline, const struct record *record)
{
	const struct kernel_symbol_record *symbol = &record->symbol;
	struct mapping model = range_at(symbol->start, symbol->size, timeline->unsealed);

	model.kind = MAP_KIND_KERNEL;
	model.symbol = symbol->name;
	model.path = symbol->module;
	return model.start < model.end ? space_map(timeline->kernel_symbols, &model) : 0;
}

static int apply(struct timeline *timeline, const struct record *record, u64 time)
{
	switch (record->type) {
	case RECORD_THREAD:
		timeline->latest = time;
		return apply_thread(timeline, record, time);
	case RECORD_FORK:
		timeline->latest = time;
		return apply_fork(timeline, record, time);
	case RECORD_MAP:
		timeline->latest = time;
		return apply_map(timeline, record, time);
	case RECORD_CGROUP:
		timeline->latest = time;
		return apply_cgroup(timeline, record, time);
	case RECORD_EXIT:
		apply_exit(timeline, record, time);
		return 0;
	case RECORD_KERNEL_SYMBOL:
		return apply_kernel_symbol(timeline, record);
	default:
		return 0;
	}
}

int timeline_apply(struct timeline *timeline, const struct record *record, u64 *time)
{
	u64 earliest = max(timeline->latest, timeline->unsealed);
	int ret;

	*time = max(record->time, earliest);
	pthread_mutex_lock(&timeline->lock);
	ret = apply(timeline, record, *time);
	pthread_mutex_unlock(&timeline->lock);
	return ret;
}

void timeline_seal(struct timeline *timeline, u64 time)
{
	if (time && time >= timeline->unsealed && time < FOREVER)
		timeline->unsealed = time + 1;
}

/* Narrows the span of @task to the side of a change at @change that @time is on. */
static bool has_happened(struct task *task, u64 change, u64 time)
{
	if (change <= time)
		task->from = max(task->from, change);
	else
		task->until = min(task->until, change);
	return change <= time;
}

static const struct version *version_at(const struct timeline *timeline, u32 tid, u64 time,
					struct task *task)
{
	const struct version *version = newest_version(timeline, tid);

	while (version && !has_happened(task, version->from, time))
		version = version->older;
	return version;
}

static const struct space *space_at(const struct timeline *timeline, u32 pid, u64 time,
				    struct task *task)
{
	const struct space *space = newest_space(timeline, pid);

	while (space && !has_happened(task, space->born, time))
		space = space->older;
	return space;
}

void timeline_task(struct timeline *timeline, u32 pid, u32 tid, u64 time, struct task *task)
{
	const struct version *thread, *leader;

	*task = (struct task){ .pid = pid, .until = FOREVER };
	pthread_mutex_lock(&timeline->lock);
	thread = version_at(timeline, tid, time, task);
	if (thread && (pid == ID_UNKNOWN || pid == thread->pid)) {
		task->pid = thread->pid;
		task->comm = thread->comm;
		task->cgroup = thread->cgroup;
		task->start = thread->start;
	}
	leader = version_at(timeline, task->pid, time, task);
	if (leader && leader->pid == task->pid) {
		task->process_comm = leader->comm;
		task->cgroup = task->cgroup ?: leader->cgroup;
	}
	task->space = space_at(timeline, task->pid, time, task);
	if (task->space)
		task->process_start = task->space->process_start;
	pthread_mutex_unlock(&timeline->lock);
}

int timeline_layout(struct timeline *timeline, const struct space *space, u64 time,
		    struct layout *layout)
{
	int ret;

	pthread_mutex_lock(&timeline->lock);
	ret = layout_update(layout, space, time);
	pthread_mutex_unlock(&timeline->lock);
	return ret;
}

const struct space *timeline_kernel_symbols(const struct timeline *timeline)
{
	return timeline->kernel_symbols;
}

const struct space *timeline_kernel_modules(const struct timeline *timeline)
{
	return timeline->kernel_modules;
}

bool timeline_has_space(struct timeline *timeline, u32 pid, u64 time)
{
	struct task unused = {};

	return space_at(timeline, pid, time, &unused);
}

/* A thread that calls exec leaves its old tid without an exit record. */
static bool has_ended(const struct tid_entry *entry, const struct space *space, u64 time)
{
	const struct version *version = entry->newest;

	return !version || version->exited < time ||
	       (space && space->older && entry->tid != space->pid && space->born > version->from);
}

static struct space *space_of(const struct timeline *timeline, const struct tid_entry *entry)
{
	return entry->newest ? newest_space(timeline, entry->newest->pid) : NULL;
}

static void expire_threads(struct timeline *timeline, u64 time)
{
	struct tid_entry *entry;

	table_for_each(entry, &timeline->tids) {
		struct space *space = space_of(timeline, entry);

		if (space && !has_ended(entry, space, time))
			space->in_use = true;
	}
	for (u32 i = timeline->tids.count; i--;) {
		const struct space *space;
		struct version *version;

		entry = table_at(&timeline->tids, i);
		version = entry->newest;
		space = space_of(timeline, entry);
		/* A main thread that exits first still names its process. */
		if (has_ended(entry, space, time) &&
		    !(space &&
		      (space->born >= time || (space->in_use && space->pid == entry->tid)))) {
			free_versions(&entry->newest);
			table_remove(&timeline->tids, entry);
			continue;
		}
		while (version && version->from > time)
			version = version->older;
		if (version)
			free_versions(&version->older);
	}
}

static void expire_spaces(struct timeline *timeline, u64 time)
{
	for (u32 i = timeline->pids.count; i--;) {
		struct pid_entry *entry = table_at(&timeline->pids, i);
		struct space **link = &entry->newest;

		if (!entry->newest || (!entry->newest->in_use && entry->newest->born < time)) {
			free_spaces(link);
			table_remove(&timeline->pids, entry);
			continue;
		}
		entry->newest->in_use = false;
		for (; *link && (*link)->replaced >= time; link = &(*link)->older)
			space_expire(*link, time);
		free_spaces(link);
	}
}

void timeline_expire(struct timeline *timeline, u64 time)
{
	expire_threads(timeline, time);
	expire_spaces(timeline, time);
	space_expire(timeline->kernel_symbols, time);
	space_expire(timeline->kernel_modules, time);
}

size_t timeline_count(struct timeline *timeline)
{
	const struct pid_entry *entry;
	size_t count = timeline->tids.count;

	table_for_each(entry, &timeline->pids) {
		for (const struct space *space = entry->newest; space; space = space->older)
			count += 1 + space->live.count + space->dead.count;
	}
	return count;
}
