// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "image/elf/held_files.h"
#include "trace/file_id.h"

struct held_file {
	struct file_id id;
	const void *owner; /* NULL once it is released */
	u64 released;
	u64 number;
	int fd;
};

struct held_files {
	pthread_mutex_t lock;
	ARRAY(struct held_file) all; /* by number */
	u64 added;
};

struct held_files *held_files_new(void)
{
	struct held_files *files = calloc(1, sizeof(*files));

	if (files)
		pthread_mutex_init(&files->lock, NULL);
	return files;
}

static bool duplicate(struct held_file *file)
{
	file->id.path = strdup(file->id.path);
	file->fd = file->id.path ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
	return file->id.path;
}

static void close_file(struct held_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	free((char *)file->id.path);
}

void held_files_free(struct held_files *files)
{
	if (!files)
		return;
	array_for_each(file, &files->all)
		close_file(file);
	array_free(&files->all);
	pthread_mutex_destroy(&files->lock);
	free(files);
}

static void close_released(struct held_files *files, u64 before, size_t limit)
{
	size_t kept = 0, left = files->all.count;

	array_for_each(file, &files->all) {
		if (file->owner || (file->released >= before && left <= limit)) {
			files->all.items[kept++] = *file;
		} else {
			close_file(file);
			left--;
		}
	}
	files->all.count = kept;
}

bool held_files_add(struct held_files *files, const void *owner, const struct file_id *id, int fd,
		    size_t limit)
{
	struct held_file file = { .id = *id, .owner = owner, .fd = fd };
	bool ok;

	pthread_mutex_lock(&files->lock);
	close_released(files, 0, limit);
	file.number = ++files->added;
	ok = duplicate(&file) && array_push(&files->all, file);
	pthread_mutex_unlock(&files->lock);
	if (!ok)
		close_file(&file);
	return ok;
}

void held_files_release(struct held_files *files, const void *owner)
{
	pthread_mutex_lock(&files->lock);
	array_for_each(file, &files->all) {
		if (file->owner == owner) {
			file->owner = NULL;
			file->released = clock_now();
		}
	}
	pthread_mutex_unlock(&files->lock);
}

void held_files_expire(struct held_files *files, u64 time)
{
	pthread_mutex_lock(&files->lock);
	close_released(files, time, SIZE_MAX);
	pthread_mutex_unlock(&files->lock);
}

int held_files_open(struct held_files *files, const struct file_id *id)
{
	int fd = -1;

	pthread_mutex_lock(&files->lock);
	for (size_t i = files->all.count; fd < 0 && i--;) {
		if (file_id_equal(&files->all.items[i].id, id))
			fd = fcntl(files->all.items[i].fd, F_DUPFD_CLOEXEC, 0);
	}
	pthread_mutex_unlock(&files->lock);
	return fd;
}

/* Replaces @file with a duplicate of the next one. Returns 1, 0 at the end, or -ENOMEM. */
static int take_next(struct held_files *files, struct held_file *file)
{
	int ret = 0;

	pthread_mutex_lock(&files->lock);
	for (size_t i = 0; !ret && i < files->all.count; i++) {
		if (files->all.items[i].number <= file->number)
			continue;
		*file = files->all.items[i];
		ret = duplicate(file) ? 1 : -ENOMEM;
	}
	pthread_mutex_unlock(&files->lock);
	return ret;
}

int held_files_for_each(struct held_files *files,
			int (*fn)(const struct file_id *id, int fd, void *arg), void *arg)
{
	struct held_file file = {};
	int ret;

	while ((ret = take_next(files, &file)) > 0) {
		ret = file.fd < 0 ? 0 : fn(&file.id, file.fd, arg);
		close_file(&file);
		if (ret)
			break;
	}
	return ret;
}
