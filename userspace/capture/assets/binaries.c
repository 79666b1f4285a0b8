// SPDX-License-Identifier: GPL-2.0-only
/*
 * A file is opened when it is first mapped and stays open, so its contents outlive its name, its
 * process and its container. It is copied only if a process that had it was sampled, and the
 * decoder would not find it at its path. Copying is spread over batches, a share to each.
 *
 * A file that is replaced after the recording is not in the trace. Its identity is, so the decoder
 * refuses the newcomer and looks in the build-ID cache.
 *
 * A live session needs no copies. Its decoder gets the open file itself.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/table.h"
#include "capture/assets/binaries.h"
#include "capture/assets/copier.h"
#include "capture/descriptors.h"
#include "capture/assets/mapped_file.h"
#include "capture/assets/text_copy.h"
#include "image/elf/archive.h"
#include "image/elf/build_id_cache.h"
#include "image/elf/held_files.h"
#include "runtime/runtime.h"
#include "trace/file_id.h"
#include "trace/map_path.h"

#define MAX_OPEN_FILES 4096
#define MAX_REMEMBERED_COPIES 65536
#define MAX_LOADED_FILES 1024 /* that are remembered of a process */
#define HUGE_PAGE_SIZE (2 * MIB)
#define MAX_CACHED_AT_ONCE (BUILD_ID_CACHE_SIZE / 4)
#define CHECK_INTERVAL NSEC_PER_SEC
#define FULL_SCAN_INTERVAL (5 * NSEC_PER_SEC)

struct binary {
	struct open_file file; /* closed once it has left the cache and the queue */
	struct text_range text;
	u32 references;
	u64 last_mapped;
	bool cached;
	bool sampled;
	bool queued; /* for copying, now or earlier */
	bool shared; /* with the decoder of a live session */
	bool unused; /* no process had it at the last full scan */
	char path[];
};

/* The device and inode are those that mappings give. An open file's inode is not reused. */
struct cached {
	u64 device;
	u64 inode;
	u64 member; /* where it starts in an archive, or 0 */
	struct binary *binary;
};

/* Where a process has the text of a file, or had it. */
struct loaded_text {
	u64 start;
	u64 end;
	struct binary *binary;
	u64 time; /* when it was last mapped */
};

struct process {
	u32 pid;
	u32 parent;
	bool leader_exited;
	ARRAY(struct binary *) unsampled;
	ARRAY(struct loaded_text) loaded; /* the executable first */
};

struct copied {
	u64 identity;
};

struct binaries {
	struct table cache;
	struct table processes;
	struct table copied;
	ARRAY(struct open_file *) queue;
	struct copier copier;
	struct held_files *held; /* or NULL */
	u64 last_full_scan;
	size_t batch_copied;
	size_t max_open;
	u64 maps;
	u64 last_check;
};

struct binaries *binaries_new(struct held_files *held)
{
	struct binaries *binaries = calloc(1, sizeof(*binaries));

	if (!binaries)
		return NULL;
	binaries->held = held;
	binaries->cache = TABLE(struct cached, member);
	binaries->processes = TABLE(struct process, pid);
	binaries->copied = TABLE(struct copied, identity);

	/* Most descriptors are left to JIT maps, and to a program that profiles itself. */
	binaries->max_open = min(descriptors_left() / 4 + 1, (u64)MAX_OPEN_FILES);
	return binaries;
}

static void close_binary(struct binary *binary)
{
	if (binary->file.fd >= 0)
		close(binary->file.fd);
	binary->file.fd = -1;
}

static void put_binary(struct binary *binary)
{
	if (--binary->references)
		return;
	close_binary(binary);
	free(binary);
}

static void forget_files(struct process *process)
{
	array_for_each(binary, &process->unsampled)
		put_binary(*binary);
	array_free(&process->unsampled);
}

static void forget_loaded(struct process *process)
{
	array_for_each(text, &process->loaded)
		put_binary(text->binary);
	array_free(&process->loaded);
}

static void dequeue(struct binaries *binaries, size_t count)
{
	struct open_file **items = binaries->queue.items;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		put_binary(container_of(items[i], struct binary, file));
	binaries->queue.count -= count;
	memmove(items, items + count, binaries->queue.count * sizeof(*items));
}

void binaries_free(struct binaries *binaries)
{
	struct process *process;
	struct cached *entry;

	if (!binaries)
		return;
	copier_free(&binaries->copier);
	table_for_each(process, &binaries->processes) {
		forget_files(process);
		forget_loaded(process);
	}
	table_for_each(entry, &binaries->cache)
		put_binary(entry->binary);
	dequeue(binaries, binaries->queue.count);
	array_free(&binaries->queue);
	table_free(&binaries->processes);
	table_free(&binaries->cache);
	table_free(&binaries->copied);
	free(binaries);
}

static bool share_binary(struct binaries *binaries, struct binary *binary)
{
	if (!binary->sampled || binary->shared)
		return true;
	binary->shared = true;
	return held_files_add(binaries->held, binary, &binary->file.id, binary->file.fd,
			      binaries->max_open);
}

/* Queues a copy if one is needed and there is none yet. False if memory ran out. */
static bool check_binary(struct binaries *binaries, struct binary *binary)
{
	u64 identity;

	if (binaries->held)
		return share_binary(binaries, binary);
	if (!binary->sampled || binary->queued || mapped_file_is_in_place(&binary->file.id))
		return true;
	identity = file_id_hash(&binary->file.id);
	if (table_find(&binaries->copied, &identity) ||
	    !mapped_file_is_intact(binary->file.fd, &binary->file.id))
		return true;
	if (binaries->copied.count == MAX_REMEMBERED_COPIES)
		table_clear(&binaries->copied);
	if (!table_add(&binaries->copied, &identity) ||
	    !array_push(&binaries->queue, &binary->file))
		return false;
	binary->references++;
	binary->queued = true;
	return true;
}

static void uncache(struct binaries *binaries, struct cached *entry)
{
	struct binary *binary = entry->binary;

	table_remove(&binaries->cache, entry);
	binary->cached = false;
	if (binary->shared)
		held_files_release(binaries->held, binary);
	if (!binary->queued)
		close_binary(binary);
	put_binary(binary);
}

/* Closes the file that is least likely to need a copy. False if memory ran out. */
static bool make_room(struct binaries *binaries)
{
	struct cached *entry, *victim = NULL;
	u64 lowest = UINT64_MAX;

	table_for_each(entry, &binaries->cache) {
		const struct binary *binary = entry->binary;
		u64 worth = binary->last_mapped +
			    (binary->sampled && !binary->queued ? binaries->maps : 0);

		if (worth < lowest) {
			lowest = worth;
			victim = entry;
		}
	}
	if (!victim)
		return true;

	/* A file that is no longer at its path is kept longer, since it cannot be opened again. */
	if (!victim->binary->sampled && victim->binary->references > 1 &&
	    !mapped_file_is_in_place(&victim->binary->file.id)) {
		victim->binary->last_mapped = 2 * binaries->maps;
		if (binaries->cache.count < 2 * binaries->max_open)
			return true;
	}
	if (!check_binary(binaries, victim->binary))
		return false;
	uncache(binaries, victim);
	return true;
}

static int open_mapped(struct binaries *binaries, const struct record *map)
{
	struct process *process = table_find(&binaries->processes, &map->pid);

	return mapped_file_open(map, process ? process->parent : ID_UNKNOWN);
}

/* Finds an open file that has not changed. */
static struct binary *find_binary(struct binaries *binaries, const struct cached *key)
{
	struct cached *entry = table_find(&binaries->cache, key);

	if (entry && mapped_file_is_intact(entry->binary->file.fd, &entry->binary->file.id))
		return entry->binary;
	if (entry)
		uncache(binaries, entry);
	return NULL;
}

/* Takes over @fd. */
static int add_binary(struct binaries *binaries, int fd, const char *path, const struct cached *key,
		      struct binary **result)
{
	size_t path_size = strlen(path) + 1;
	struct cached *entry = NULL;
	struct binary *binary;

	if (fd < 0)
		return BINARY_UNREADABLE;
	binary = malloc(sizeof(*binary) + path_size);
	if (!binary) {
		close(fd);
		return -ENOMEM;
	}
	*binary = (struct binary){ .file.fd = fd, .references = 1, .cached = true };
	binary->file.id.path = memcpy(binary->path, path, path_size);
	if (!mapped_file_identify(fd, &binary->file.id, &binary->text)) {
		put_binary(binary);
		return BINARY_NOT_ELF;
	}
	if (binaries->cache.count < binaries->max_open || make_room(binaries))
		entry = table_add(&binaries->cache, key);
	if (!entry) {
		put_binary(binary);
		return -ENOMEM;
	}
	*result = entry->binary = binary;
	return BINARY_CODE;
}

/* Finds or extracts the library that @record maps from an archive, and makes it a mapping of that. */
static int open_member(struct binaries *binaries, struct record *record, struct cached *key,
		       struct binary **binary)
{
	struct map_record *map = &record->map;
	int fd = open_mapped(binaries, record), ret = BINARY_NOT_ELF;
	struct archive_member member;
	char path[PATH_MAX];
	struct stat st;

	if (fd < 0)
		return ret;
	if (!fstat(fd, &st) && archive_member_at(fd, map->offset, map->size, &member)) {
		key->member = member.start;
		*binary = find_binary(binaries, key);
		if (*binary && (*binary)->file.id.mtime_ns != nanoseconds(st.st_mtim)) {
			uncache(binaries, table_find(&binaries->cache, key));
			*binary = NULL;
		}
		snprintf(path, sizeof(path), "%s" ARCHIVE_SEPARATOR "%s", map->file.path,
			 member.name);
		if (!*binary)
			ret = add_binary(binaries, archive_extract(fd, &member), path, key, binary);
	}
	close(fd);
	return ret;
}

static struct process *add_process(struct binaries *binaries, u32 pid)
{
	struct process *process = table_add(&binaries->processes, &pid);

	if (process && !process->parent)
		process->parent = ID_UNKNOWN;
	return process;
}

static int add_file(struct process *process, struct binary *binary)
{
	if (binary->sampled || !binary->cached)
		return 0;
	for (size_t i = process->unsampled.count; i--;) {
		struct binary **other = &process->unsampled.items[i];

		if (*other == binary)
			return 0;
		if ((*other)->sampled || !(*other)->cached) {
			put_binary(*other);
			*other = process->unsampled.items[--process->unsampled.count];
		}
	}
	if (!array_push(&process->unsampled, binary))
		return -ENOMEM;
	binary->references++;
	return 0;
}

/* Adds a text in the place of those that it overlaps. Returns 0 or -ENOMEM. */
static int add_loaded(struct process *process, struct loaded_text added)
{
	size_t kept = 0;

	array_for_each(text, &process->loaded) {
		if (text->start == added.start && text->binary == added.binary) {
			text->time = added.time;
			return 0;
		}
	}
	array_for_each(text, &process->loaded) {
		if (text->start < added.end && text->end > added.start)
			put_binary(text->binary);
		else
			process->loaded.items[kept++] = *text;
	}
	process->loaded.count = kept;
	if (kept == MAX_LOADED_FILES)
		return 0;
	if (!array_push(&process->loaded, added))
		return -ENOMEM;
	added.binary->references++;
	return 0;
}

/* A process that is attached to may have no mapping of the text left, but has one of the headers. */
static int note_text(struct process *process, struct binary *binary, const struct record *record)
{
	const struct map_record *map = &record->map;
	const struct text_range *text = &binary->text;
	const struct loaded_text *last =
		process->loaded.count ? &process->loaded.items[process->loaded.count - 1] : NULL;
	u64 start = map->start + text->start - map->offset;

	if (text->start >= text->end)
		return 0;
	if (map->kind != MAP_KIND_CODE) {
		if (map->offset || (last && last->binary == binary))
			return 0;
		start = map->start + text->distance;
	}
	return add_loaded(process, (struct loaded_text){ start, start + text->end - text->start,
							 binary, record->time });
}

bool binaries_find_copied_text(struct binaries *binaries, const struct record *record,
			       struct map_record *copy)
{
	const struct process *process = table_find(&binaries->processes, &record->pid);
	const struct map_record *map = &record->map;

	for (size_t i = 0; process && i < process->loaded.count; i++) {
		const struct loaded_text *text = &process->loaded.items[i];
		const struct binary *binary = text->binary;
		u64 start = max(map->start, text->start);
		u64 end = min(map->start + map->size, text->end);
		enum text_comparison result;

		if (start >= end)
			continue;
		*copy = (struct map_record){ .kind = MAP_KIND_CODE,
					     .start = start,
					     .size = end - start,
					     .offset = binary->text.start + (start - text->start),
					     .file = binary->file.id };
		result = text_copy_compare(record->pid, copy, binary->file.fd);
		/* An executable is never closed, and a JIT does not fit huge pages into a hole. */
		if (result == TEXT_UNKNOWN)
			return !i || (copy->size == map->size && !((start | end) % HUGE_PAGE_SIZE));
		if (result == TEXT_SAME)
			return true;
	}
	return false;
}

int binaries_map(struct binaries *binaries, struct record *record)
{
	struct map_record *map = &record->map;
	struct cached key = { .device = map->file.device, .inode = map->file.inode };
	struct binary *binary = find_binary(binaries, &key);
	const char *path = map->file.path;
	struct process *process;
	int ret = 0;

	if (!binary)
		ret = add_binary(binaries, open_mapped(binaries, record), path, &key, &binary);
	if (!binary && ret == BINARY_NOT_ELF && map->kind == MAP_KIND_CODE &&
	    !map_path_is_memfd(strview_of(path)))
		ret = open_member(binaries, record, &key, &binary);
	if (!binary)
		return ret;

	/* The mapping was of what the inode held before: the file was rebuilt in the meantime. */
	if (mapped_file_is_newer(&binary->file.id, record->time))
		return BINARY_UNREADABLE;
	binary->last_mapped = ++binaries->maps;
	binary->unused = false;
	map->file = binary->file.id;
	map->offset -= key.member;

	/* Without a build ID the path is a part of the identity, under which a copy is stored. */
	if (binary->file.id.build_id_size && !key.member)
		map->file.path = path;
	process = add_process(binaries, record->pid);
	if (!process || add_file(process, binary) || note_text(process, binary, record))
		return -ENOMEM;
	return map->offset < binary->text.end && map->offset + map->size > binary->text.start ?
		       BINARY_CODE :
		       BINARY_NO_CODE;
}

/*
 * The side band of a drain comes before its events, so a process keeps its files through exec and
 * exit: its samples are yet to be seen.
 */
int binaries_task(struct binaries *binaries, const struct record *record)
{
	struct process *process, *parent;
	int ret = 0;

	if (record->pid != record->tid)
		return 0;
	process = add_process(binaries, record->pid);
	if (!process)
		return -ENOMEM;
	process->leader_exited = record->type == RECORD_EXIT;
	if (record->type == RECORD_EXIT)
		return 0;
	forget_loaded(process);
	if (record->type != RECORD_FORK)
		return 0;
	process->parent = record->fork.parent_pid;
	parent = table_find(&binaries->processes, &process->parent);
	for (size_t i = 0; !ret && parent && parent != process && i < parent->unsampled.count; i++)
		ret = add_file(process, parent->unsampled.items[i]);
	if (ret || !parent || parent == process)
		return ret;
	if (!array_reserve(&process->loaded, parent->loaded.count))
		return -ENOMEM;
	array_for_each(text, &parent->loaded) {
		process->loaded.items[process->loaded.count++] = *text;
		text->binary->references++;
	}
	return ret;
}

void binaries_sampled(struct binaries *binaries, u32 pid)
{
	struct process *process = table_find(&binaries->processes, &pid);

	if (!process || !process->unsampled.count)
		return;
	array_for_each(binary, &process->unsampled)
		(*binary)->sampled = true;
	forget_files(process);
	binaries->last_check = 0;
}

/* Other threads may outlive a leader, and an exit record may have been lost. */
static void forget_dead(struct binaries *binaries, bool full_scan)
{
	for (size_t i = binaries->processes.count; i--;) {
		struct process *process = table_at(&binaries->processes, i);

		if ((process->leader_exited || full_scan) &&
		    ((pid_t)process->pid <= 0 || (kill(process->pid, 0) && errno == ESRCH))) {
			forget_files(process);
			forget_loaded(process);
			table_remove(&binaries->processes, process);
		}
	}
}

/* An open file keeps its blocks and its file system in use, so one that no process maps is closed. */
static void close_unused(struct binaries *binaries)
{
	for (size_t i = binaries->cache.count; i--;) {
		struct cached *entry = table_at(&binaries->cache, i);
		struct binary *binary = entry->binary;
		bool was_unused = binary->unused;

		binary->unused = binary->references == 1;
		if (was_unused && binary->unused &&
		    (binaries->held || !mapped_file_is_in_place(&binary->file.id)))
			uncache(binaries, entry);
	}
}

static bool check_all(struct binaries *binaries, u64 time)
{
	bool full_scan = time - binaries->last_full_scan >= FULL_SCAN_INTERVAL;
	struct cached *entry;

	binaries->last_check = time;
	forget_dead(binaries, full_scan);
	table_for_each(entry, &binaries->cache) {
		if (!check_binary(binaries, entry->binary))
			return false;
	}
	if (full_scan) {
		binaries->last_full_scan = time;
		close_unused(binaries);
	}
	return true;
}

void binaries_unmap(struct binaries *binaries, const struct record *record)
{
	struct process *process = table_find(&binaries->processes, &record->pid);
	const struct unmap_record *unmap = &record->unmap;
	size_t kept = 0;

	if (!process)
		return;
	array_for_each(text, &process->loaded) {
		if (text->start >= unmap->start && text->end - unmap->start <= unmap->size &&
		    text->time < unmap->before)
			put_binary(text->binary);
		else
			process->loaded.items[kept++] = *text;
	}
	process->loaded.count = kept;
}

int binaries_restart(struct binaries *binaries, u64 time)
{
	struct process *process;
	struct cached *entry;

	if (background_job_is_busy(&binaries->copier.job))
		return 0;
	if (!check_all(binaries, time))
		return -ENOMEM;
	if (binaries->queue.count)
		return 0;
	table_clear(&binaries->copied);
	table_for_each(entry, &binaries->cache) {
		entry->binary->sampled &= !entry->binary->queued;
		entry->binary->queued = false;
	}
	table_for_each(process, &binaries->processes) {
		array_for_each(text, &process->loaded) {
			if (add_file(process, text->binary))
				return -ENOMEM;
		}
	}
	return 1;
}

int binaries_ready(struct binaries *binaries, struct writer *writer, u64 time, bool last,
		   struct tracedec_error *err)
{
	struct copier *copier = &binaries->copier;
	int done;

	if (background_job_is_busy(&copier->job))
		return 0;
	done = copier_collect(copier, writer, &binaries->batch_copied, err);
	if (done < 0)
		return done;
	dequeue(binaries, done);
	if ((last || time - binaries->last_check >= CHECK_INTERVAL) && !check_all(binaries, time))
		return fail_memory(err);
	if (!binaries->queue.count || (!last && binaries->batch_copied >= COPY_SHARE &&
				       binaries->queue.count <= binaries->max_open / 2))
		return 1;
	if (!copier_start(copier, binaries->queue.items, binaries->queue.count, time))
		return fail_memory(err);
	return 0;
}

int binaries_flush(struct binaries *binaries, struct writer *writer, u64 time, bool last,
		   struct tracedec_error *err)
{
	int ret;

	while (!(ret = binaries_ready(binaries, writer, time, last, err)))
		background_job_wait(&binaries->copier.job);
	binaries->batch_copied = 0;
	return min(ret, 0);
}

static int newest_first(const void *left, const void *right)
{
	return compare((*(const struct file_id *const *)right)->mtime_ns,
		       (*(const struct file_id *const *)left)->mtime_ns);
}

/* The file is opened again, since the caller may have given up the rights that it had. */
static s64 add_to_cache(const struct file_id *id, struct tracedec_error *err)
{
	int fd = open_regular_file(id->path);
	s64 ret = 0;

	if (fd < 0)
		return 0;
	if (mapped_file_is_intact(fd, id))
		ret = build_id_cache_add(id, fd, runtime_needs_data, err);
	close(fd);
	return ret;
}

/* The newest files come first, as those most likely to be rebuilt. */
int binaries_fill_cache(struct binaries *binaries, struct tracedec_error *err)
{
	ARRAY(const struct file_id *) files = {};
	const struct cached *entry;
	s64 ret = 0, written = 0;

	if (!array_reserve(&files, binaries->cache.count))
		return fail_memory(err);
	table_for_each(entry, &binaries->cache) {
		if (entry->binary->sampled && !entry->binary->queued)
			files.items[files.count++] = &entry->binary->file.id;
	}
	array_sort(&files, newest_first);
	for (size_t i = 0; ret >= 0 && i < files.count && written < (s64)MAX_CACHED_AT_ONCE; i++) {
		ret = add_to_cache(files.items[i], err);
		written += ret;
	}
	array_free(&files);
	if (ret < 0)
		return (int)ret;
	return written ? build_id_cache_trim(BUILD_ID_CACHE_SIZE, err) : 0;
}
