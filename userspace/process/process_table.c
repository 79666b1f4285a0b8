// SPDX-License-Identifier: GPL-2.0-only
#include <pthread.h>
#include <string.h>

#include "base/table.h"
#include "process/process_table.h"

/* What a tid stood for from some time on. */
struct version {
	struct version *older;
	u64 from;
	struct thread_info *info;
};

struct tid_entry {
	u32 tid;
	struct version *newest;
};

struct pid_entry {
	u32 pid;
	struct address_space *newest;
};

struct process_table {
	pthread_mutex_t lock;
	struct image_store *images;
	struct table tids;
	struct table pids;
	struct address_space *kernel_symbols;
	struct address_space *kernel_modules;
	u64 unsealed; /* the earliest time that no worker has been asked about */
	u64 latest; /* of the changes so far */
};

struct process_table *process_table_new(struct image_store *images)
{
	struct process_table *process_table = calloc(1, sizeof(*process_table));

	if (!process_table)
		return NULL;
	pthread_mutex_init(&process_table->lock, NULL);
	process_table->images = images;
	process_table->tids = TABLE(struct tid_entry, tid);
	process_table->pids = TABLE(struct pid_entry, pid);
	process_table->kernel_symbols = address_space_new(ID_UNKNOWN, 0);
	process_table->kernel_modules = address_space_new(ID_UNKNOWN, 0);
	if (process_table->kernel_symbols && process_table->kernel_modules)
		return process_table;
	process_table_free(process_table);
	return NULL;
}

static void free_versions(struct version **link)
{
	while (*link) {
		struct version *version = *link;

		*link = version->older;
		free(version->info);
		free(version);
	}
}

static void free_spaces(struct address_space **link)
{
	while (*link) {
		struct address_space *space = *link;

		*link = space->older;
		address_space_free(space);
	}
}

void process_table_free(struct process_table *process_table)
{
	struct tid_entry *thread;
	struct pid_entry *process;

	if (!process_table)
		return;
	table_for_each(thread, &process_table->tids)
		free_versions(&thread->newest);
	table_for_each(process, &process_table->pids)
		free_spaces(&process->newest);
	table_free(&process_table->tids);
	table_free(&process_table->pids);
	address_space_free(process_table->kernel_symbols);
	address_space_free(process_table->kernel_modules);
	pthread_mutex_destroy(&process_table->lock);
	free(process_table);
}

static struct version *newest_version(const struct process_table *process_table, u32 tid)
{
	const struct tid_entry *entry = table_find(&process_table->tids, &tid);

	return entry ? entry->newest : NULL;
}

static struct address_space *newest_space(const struct process_table *process_table, u32 pid)
{
	const struct pid_entry *entry = table_find(&process_table->pids, &pid);

	return entry ? entry->newest : NULL;
}

static const struct thread_info *newest_info(const struct process_table *process_table, u32 tid)
{
	const struct version *version = newest_version(process_table, tid);

	return version ? version->info : NULL;
}

/* Adds the version of the record's thread that holds from @time on. */
static int add_version(struct process_table *process_table, const struct record *record, u64 time)
{
	const struct thread_info *old = newest_info(process_table, record->tid);
	bool is_fork = record->type == RECORD_FORK;
	struct thread_info info = thread_info_after(
		record, time, old,
		is_fork ? newest_info(process_table, record->fork.parent_tid) : NULL,
		is_fork ? newest_info(process_table, record->fork.parent_pid) : NULL);
	struct tid_entry *entry = table_add(&process_table->tids, &record->tid);
	struct version *version;

	if (old && thread_info_equal(old, &info))
		return 0;
	version = entry ? malloc(sizeof(*version)) : NULL;
	if (!version)
		return -ENOMEM;
	*version = (struct version){ entry->newest, time, thread_info_copy(&info) };
	if (!version->info) {
		free(version);
		return -ENOMEM;
	}
	entry->newest = version;
	return 0;
}

static struct address_space *add_space(struct process_table *process_table, u32 pid, u64 time,
				       u64 process_start)
{
	struct pid_entry *entry = table_add(&process_table->pids, &pid);
	struct address_space *space = entry ? address_space_new(pid, time) : NULL;

	if (!space)
		return NULL;
	space->process_start = process_start;
	space->older = entry->newest;
	if (space->older)
		space->older->replaced = time;
	entry->newest = space;
	return space;
}

static int apply_thread(struct process_table *process_table, const struct record *record, u64 time)
{
	const struct address_space *old = newest_space(process_table, record->pid);

	if (record->thread.change == THREAD_EXEC &&
	    !add_space(process_table, record->pid, time, old ? old->process_start : 0))
		return -ENOMEM;
	return add_version(process_table, record, time);
}

static int apply_fork(struct process_table *process_table, const struct record *record, u64 time)
{
	if (fork_creates_process(record)) {
		struct address_space *parent = newest_space(process_table, record->fork.parent_pid);
		struct address_space *space = add_space(process_table, record->pid, time, time);

		if (!space || (parent && address_space_inherit(space, parent)))
			return -ENOMEM;
	}
	return add_version(process_table, record, time);
}

static void apply_exit(struct process_table *process_table, const struct record *record, u64 time)
{
	struct version *version = newest_version(process_table, record->tid);

	if (version)
		version->info->exited = time;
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

static int apply_map(struct process_table *process_table, const struct record *record, u64 time)
{
	const struct map_record *map = &record->map;
	struct mapping mapping = range_at(map->start, map->size, time);
	struct address_space *space = process_table->kernel_modules;
	int ret;

	if (mapping.start == mapping.end)
		return 0;
	mapping.kind = map->kind;
	mapping.offset = map->offset;
	if (map->kind != MAP_KIND_KERNEL)
		space = newest_space(process_table, record->pid) ?:
				add_space(process_table, record->pid, time, 0);
	if (!space)
		return -ENOMEM;
	/* An executable is never closed, so this is its text, moved to huge pages. */
	if (map->unchecked && address_space_has_own_text(space, mapping.start, mapping.end))
		return 0;
	if (map->kind != MAP_KIND_CODE && map->kind != MAP_KIND_DATA) {
		mapping.path = map->file.path;
		return address_space_map(space, &mapping);
	}
	mapping.image = image_store_get(process_table->images, &map->file);
	if (!mapping.image)
		return -ENOMEM;
	ret = address_space_map(space, &mapping);
	image_put(mapping.image);
	return ret;
}

static int apply_unmap(struct process_table *process_table, const struct record *record, u64 time)
{
	struct address_space *space = newest_space(process_table, record->pid);

	return space ? address_space_unmap(space, &record->unmap, time) : 0;
}

/*
 * A symbol is written when a sample first touches it, but was there before. It holds from the start
 * of its batch, so that workers copy the kernel's layout once to a batch.
 */
static int apply_kernel_symbol(struct process_table *process_table, const struct record *record)
{
	const struct kernel_symbol_record *symbol = &record->symbol;
	struct mapping mapping = range_at(symbol->start, symbol->size, process_table->unsealed);

	mapping.kind = MAP_KIND_KERNEL;
	mapping.symbol = symbol->name;
	mapping.path = symbol->module;
	mapping.build_id = symbol->build_id;
	return mapping.start < mapping.end ?
		       address_space_map(process_table->kernel_symbols, &mapping) :
		       0;
}

static int apply(struct process_table *process_table, const struct record *record, u64 time)
{
	switch (record->type) {
	case RECORD_THREAD:
		process_table->latest = time;
		return apply_thread(process_table, record, time);
	case RECORD_FORK:
		process_table->latest = time;
		return apply_fork(process_table, record, time);
	case RECORD_MAP:
		process_table->latest = time;
		return apply_map(process_table, record, time);
	case RECORD_UNMAP:
		process_table->latest = time;
		return apply_unmap(process_table, record, time);
	case RECORD_CGROUP:
		process_table->latest = time;
		return add_version(process_table, record, time);
	case RECORD_EXIT:
		apply_exit(process_table, record, time);
		return 0;
	case RECORD_KERNEL_SYMBOL:
		return apply_kernel_symbol(process_table, record);
	default:
		return 0;
	}
}

int process_table_apply(struct process_table *process_table, const struct record *record, u64 *time)
{
	u64 earliest = max(process_table->latest, process_table->unsealed);
	int ret;

	*time = max(record->time, earliest);
	pthread_mutex_lock(&process_table->lock);
	ret = apply(process_table, record, *time);
	pthread_mutex_unlock(&process_table->lock);
	return ret;
}

void process_table_seal(struct process_table *process_table, u64 time)
{
	if (time && time >= process_table->unsealed && time < FOREVER)
		process_table->unsealed = time + 1;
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

static const struct thread_info *thread_at(const struct process_table *process_table, u32 tid,
					   u64 time, struct task *task)
{
	const struct version *version = newest_version(process_table, tid);

	while (version && !has_happened(task, version->from, time))
		version = version->older;
	return version ? version->info : NULL;
}

static const struct address_space *space_at(const struct process_table *process_table, u32 pid,
					    u64 time, struct task *task)
{
	const struct address_space *space = newest_space(process_table, pid);

	while (space && !has_happened(task, space->born, time))
		space = space->older;
	return space;
}

void process_table_task(struct process_table *process_table, u32 pid, u32 tid, u64 time,
			struct task *task)
{
	const struct thread_info *thread, *leader;

	*task = (struct task){ .pid = pid, .until = FOREVER };
	pthread_mutex_lock(&process_table->lock);
	thread = thread_at(process_table, tid, time, task);
	if (thread && (pid == ID_UNKNOWN || pid == thread->pid)) {
		task->pid = thread->pid;
		task->comm = thread->comm;
		task->cgroup = thread->cgroup;
		task->start = thread->start;
	}
	leader = thread_at(process_table, task->pid, time, task);
	if (leader && leader->pid == task->pid) {
		task->process_comm = leader->comm;
		task->command = leader->command;
		task->cgroup = task->cgroup ?: leader->cgroup;
	}
	task->space = space_at(process_table, task->pid, time, task);
	if (task->space)
		task->process_start = task->space->process_start;
	pthread_mutex_unlock(&process_table->lock);
}

int process_table_layout(struct process_table *process_table, const struct address_space *space,
			 u64 time, struct layout *layout)
{
	int ret;

	pthread_mutex_lock(&process_table->lock);
	ret = layout_update(layout, space, time);
	pthread_mutex_unlock(&process_table->lock);
	return ret;
}

const struct address_space *process_table_kernel_symbols(const struct process_table *process_table)
{
	return process_table->kernel_symbols;
}

const struct address_space *process_table_kernel_modules(const struct process_table *process_table)
{
	return process_table->kernel_modules;
}

const struct address_space *process_table_space(struct process_table *process_table, u32 pid,
						u64 time)
{
	struct task unused = {};

	return space_at(process_table, pid, time, &unused);
}

/* A thread that calls exec leaves its old tid without an exit record. */
static bool has_ended(const struct tid_entry *entry, const struct address_space *space, u64 time)
{
	const struct version *version = entry->newest;

	return !version || version->info->exited < time ||
	       (space && space->older && entry->tid != space->pid && space->born > version->from);
}

static struct address_space *space_of(const struct process_table *process_table,
				      const struct tid_entry *entry)
{
	return entry->newest ? newest_space(process_table, entry->newest->info->pid) : NULL;
}

static void expire_threads(struct process_table *process_table, u64 time)
{
	struct tid_entry *entry;

	table_for_each(entry, &process_table->tids) {
		struct address_space *space = space_of(process_table, entry);

		if (space && !has_ended(entry, space, time))
			space->in_use = true;
	}
	for (u32 i = process_table->tids.count; i--;) {
		const struct address_space *space;
		struct version *version;

		entry = table_at(&process_table->tids, i);
		version = entry->newest;
		space = space_of(process_table, entry);
		/* A main thread that exits first still names its process. */
		if (has_ended(entry, space, time) &&
		    !(space &&
		      (space->born >= time || (space->in_use && space->pid == entry->tid)))) {
			free_versions(&entry->newest);
			table_remove(&process_table->tids, entry);
			continue;
		}
		while (version && version->from > time)
			version = version->older;
		if (version)
			free_versions(&version->older);
	}
}

static void expire_spaces(struct process_table *process_table, u64 time)
{
	for (u32 i = process_table->pids.count; i--;) {
		struct pid_entry *entry = table_at(&process_table->pids, i);
		struct address_space **link = &entry->newest;

		if (!entry->newest || (!entry->newest->in_use && entry->newest->born < time)) {
			free_spaces(link);
			table_remove(&process_table->pids, entry);
			continue;
		}
		entry->newest->in_use = false;
		for (; *link && (*link)->replaced >= time; link = &(*link)->older)
			address_space_expire(*link, time);
		free_spaces(link);
	}
}

void process_table_expire(struct process_table *process_table, u64 time)
{
	expire_threads(process_table, time);
	expire_spaces(process_table, time);
	address_space_expire(process_table->kernel_symbols, time);
	address_space_expire(process_table->kernel_modules, time);
}

size_t process_table_count(struct process_table *process_table)
{
	const struct pid_entry *entry;
	size_t count = process_table->tids.count;

	table_for_each(entry, &process_table->pids) {
		for (const struct address_space *space = entry->newest; space; space = space->older)
			count += 1 + space->live.count + space->dead.count;
	}
	return count;
}
