// SPDX-License-Identifier: GPL-2.0-only
/*
 * A file is opened when it is first mapped and stays open, so its contents outlive its name, its
 * process and its container. It is copied only if a process that had it was sampled, and the
 * decoder would not find it at its path. Copying is spread over batches, a share to each.
 *
 * A file that is replaced after the recording is not in the trace. Its identity is, so the decoder
 * refuses the newcomer.
 */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/table.h"
#include "capture/assets/binaries.h"
#include "capture/assets/copier.h"
#include "capture/descriptors.h"
#include "capture/assets/mapped_file.h"

#define MAX_OPEN_FILES 4096
#define MAX_REMEMBERED_COPIES 65536
#define CHECK_INTERVAL NSEC_PER_SEC
#define CHECKS_PER_FULL_SCAN 60

struct binary {
	struct open_file file; /* closed once it has left the cache and the queue */
	struct text_range text;
	u32 references;
	u64 last_mapped;
	bool cached;
	bool sampled;
	bool queued; /* for copying, now or earlier */
	char path[];
};

/* The device and inode are those that mappings give. An open file's inode is not reused. */
struct cached {
	u64 device;
	u64 inode;
	struct binary *binary;
};

struct process {
	u32 pid;
	u32 parent;
	bool leader_exited;
	ARRAY(struct binary *) unsampled;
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
	size_t batch_copied;
	size_t max_open;
	u64 maps;
	u64 checks;
	u64 last_check;
};

struct binaries *binaries_new(void)
{
	struct binaries *binaries = calloc(1, sizeof(*binaries));

	if (!binaries)
		return NULL;
	binaries->cache = TABLE(struct cached, inode);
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
	table_for_each(process, &binaries->processes)
		forget_files(process);
	table_for_each(entry, &binaries->cache)
		put_binary(entry->binary);
	dequeue(binaries, binaries->queue.count);
	array_free(&binaries->queue);
	table_free(&binaries->processes);
	table_free(&binaries->cache);
	table_free(&binaries->copied);
	free(binaries);
}

static u64 identity_of(const struct file_id *file)
{
	u64 rest[] = { file->device, file->inode, file->size, file->mtime_ns,
		       hash_bytes(file->path, strlen(file->path)) };

	return file->build_id_size ? hash_bytes(file->build_id, file->build_id_size) :
				     hash_bytes(rest, sizeof(rest));
}

/* Queues a copy if one is needed and there is none yet. False if memory ran out. */
static bool check_binary(struct binaries *binaries, struct binary *binary)
{
	u64 identity;

	if (!binary->sampled || binary->queued || mapped_file_is_in_place(&binary->file.id))
		return true;
	identity = identity_of(&binary->file.id);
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

static int open_binary(struct binaries *binaries, const struct record *map, struct binary **result)
{
	const struct file_id *file = &map->map.file;
	struct process *process = table_find(&binaries->processes, &map->pid);
	int fd = mapped_file_open(map, process ? process->parent : ID_UNKNOWN);
	size_t path_size = strlen(file->path) + 1;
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
	binary->file.id.path = memcpy(binary->path, file->path, path_size);
	if (!mapped_file_identify(fd, &binary->file.id, &binary->text)) {
		put_binary(binary);
		return BINARY_NOT_ELF;
	}
	if (binaries->cache.count < binaries->max_open || make_room(binaries))
		entry = table_add(&binaries->cache, (u64[]){ file->device, file->inode });
	if (!entry) {
		put_binary(binary);
		return -ENOMEM;
	}
	*result = entry->binary = binary;
	return BINARY_CODE;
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

int binaries_map(struct binaries *binaries, struct record *record)
{
	struct map_record *map = &record->map;
	struct cached *entry =
		table_find(&binaries->cache, (u64[]){ map->file.device, map->file.inode });
	struct binary *binary = entry ? entry->binary : NULL;
	const char *path = map->file.path;
	struct process *process;

	if (binary && !mapped_file_is_intact(binary->file.fd, &binary->file.id)) {
		uncache(binaries, entry);
		binary = NULL;
	}
	if (!binary) {
		int ret = open_binary(binaries, record, &binary);

		if (!binary)
			return ret;
	}

	/* The mapping was of what the inode held before: the file was rebuilt in the meantime. */
	if (mapped_file_is_newer(&binary->file.id, record->time))
		return BINARY_UNREADABLE;
	binary->last_mapped = ++binaries->maps;
	map->file = binary->file.id;

	/* Without a build ID the path is a part of the identity, under which a copy is stored. */
	if (binary->file.id.build_id_size)
		map->file.path = path;
	process = add_process(binaries, record->pid);
	if (!process || add_file(process, binary))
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
	process->parent = record->fork.parent_pid;
	parent = table_find(&binaries->processes, &process->parent);
	for (size_t i = 0; !ret && parent && parent != process && i < parent->unsampled.count; i++)
		ret = add_file(process, parent->unsampled.items[i]);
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
static void forget_dead(struct binaries *binaries)
{
	bool full_scan = ++binaries->checks % CHECKS_PER_FULL_SCAN == 0;

	for (size_t i = binaries->processes.count; i--;) {
		struct process *process = table_at(&binaries->processes, i);

		if ((process->leader_exited || full_scan) &&
		    ((pid_t)process->pid <= 0 || (kill(process->pid, 0) && errno == ESRCH))) {
			forget_files(process);
			table_remove(&binaries->processes, process);
		}
	}
}

static bool check_all(struct binaries *binaries, u64 time)
{
	struct cached *entry;

	binaries->last_check = time;
	forget_dead(binaries);
	table_for_each(entry, &binaries->cache) {
		if (!check_binary(binaries, entry->binary))
			return false;
	}
	return true;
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
