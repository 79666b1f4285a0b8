// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hex.h"
#include "base/io.h"
#include "image/elf/build_id_cache.h"

/* A larger file loses its debug information and its data, and keeps its text, symbols and rules. */
#define MAX_WHOLE_COPY (32 * MIB)
#define MAX_EXCERPT (BUILD_ID_CACHE_SIZE / 4)

/* The directory may hold other files, which are left alone. */
#define PREFIX "elf-"

struct piece_writer {
	struct record_sink sink;
	int fd;
};

struct cached_file {
	u64 used_ns;
	u64 size;
	char name[NAME_MAX + 1];
};

static bool find_directory(char directory[PATH_MAX])
{
	const char *chosen = secure_getenv("TRACEDEC_BUILDID_DIR");
	const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
	int size = 0;

	if (chosen)
		size = snprintf(directory, PATH_MAX, "%s", chosen);
	else if (cache && *cache)
		size = snprintf(directory, PATH_MAX, "%s/tracedec/build-id", cache);
	else if (home && strlen(home) > 1)
		size = snprintf(directory, PATH_MAX, "%s/.cache/tracedec/build-id", home);
	return size > 0 && size < PATH_MAX - NAME_MAX;
}

bool build_id_cache_path(const struct file_id *id, char path[PATH_MAX])
{
	char *name;

	if ((!id->build_id_size && !(id->inode && id->size)) || !find_directory(path))
		return false;
	name = stpcpy(path + strlen(path), "/" PREFIX);
	if (id->build_id_size)
		hex_format(name, id->build_id, min(id->build_id_size, (u8)MAX_BUILD_ID));
	else
		sprintf(name, "%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64, id->device, id->inode,
			id->size, id->mtime_ns);
	return true;
}

bool build_id_cache_named(const char *name, char path[PATH_MAX])
{
	if (!find_directory(path))
		return false;
	snprintf(path + strlen(path), NAME_MAX, "/%s", name);
	return true;
}

static void make_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = 0;
		mkdir(path, 0700);
		*slash = '/';
	}
}

int build_id_cache_create(const char *path, char temporary[PATH_MAX + 8])
{
	snprintf(temporary, PATH_MAX + 8, "%s.XXXXXX", path);
	make_parents(temporary);
	return mkostemp(temporary, O_CLOEXEC);
}

static int write_piece(struct record_sink *sink, const struct record *record,
		       struct tracedec_error *err)
{
	return io_write(container_of(sink, struct piece_writer, sink)->fd, record->file.data,
			record->file.size);
}

/* These two return the size of the copy, 0 if there can be none, or a negative errno value. */
static s64 copy_excerpt(int to, int from, u64 size, needs_data_fn needs_data)
{
	struct piece_writer writer = { .sink.put = write_piece, .fd = to };
	struct excerpt *excerpt;
	int ret = excerpt_of_file(from, size, needs_data, &excerpt);

	if (ret)
		return ret;
	size = excerpt_left(excerpt);
	for (ret = size <= MAX_EXCERPT; ret > 0 && excerpt_left(excerpt);)
		ret = excerpt_put(excerpt, &(struct record){}, &writer.sink, NULL);
	excerpt_free(excerpt);
	return ret > 0 ? (s64)size : ret;
}

static s64 copy_whole(int to, int from, u64 size)
{
	for (off_t done = 0; (u64)done < size;) {
		ssize_t sent = sendfile(to, from, &done, size - done);

		if (sent <= 0)
			return sent ? -errno : 0;
	}
	return size;
}

s64 build_id_cache_add(const struct file_id *id, int fd, needs_data_fn needs_data,
		       struct tracedec_error *err)
{
	bool whole = id->size <= MAX_WHOLE_COPY;
	char path[PATH_MAX], temporary[PATH_MAX + 8];
	struct stat st;
	s64 ret;
	int to;

	if (!build_id_cache_path(id, path))
		return 0;
	/* A smaller file with the same build ID was stripped. */
	if (!stat(path, &st) && (!whole || (u64)st.st_size >= id->size)) {
		utimensat(AT_FDCWD, path, NULL, 0);
		return 0;
	}
	to = build_id_cache_create(path, temporary);
	if (to < 0)
		return fail_errno(err, "cannot write %s: %m", path);
	ret = whole ? copy_whole(to, fd, id->size) : copy_excerpt(to, fd, id->size, needs_data);
	if (close(to) || (ret > 0 && rename(temporary, path)))
		ret = -errno;
	if (ret <= 0)
		unlink(temporary);
	return ret < 0 ? fail(err, (int)ret, "cannot write %s: %m", path) : ret;
}

static int newest_first(const void *left, const void *right)
{
	return compare(((const struct cached_file *)right)->used_ns,
		       ((const struct cached_file *)left)->used_ns);
}

int build_id_cache_trim(u64 size, struct tracedec_error *err)
{
	ARRAY(struct cached_file) files = {};
	char path[PATH_MAX];
	DIR *directory = find_directory(path) ? opendir(path) : NULL;
	u64 kept = 0;
	int ret = 0;

	for (struct dirent *entry; !ret && directory && (entry = readdir(directory));) {
		struct cached_file file;
		struct stat st;

		if (!starts_with(entry->d_name, PREFIX) ||
		    fstatat(dirfd(directory), entry->d_name, &st, AT_SYMLINK_NOFOLLOW))
			continue;
		file = (struct cached_file){ .used_ns = nanoseconds(st.st_mtim),
					     .size = st.st_size };
		snprintf(file.name, sizeof(file.name), "%s", entry->d_name);
		ret = array_push(&files, file) ? 0 : fail_memory(err);
	}
	array_sort(&files, newest_first);
	array_for_each(file, &files) {
		kept += file->size;
		if (kept > size)
			unlinkat(dirfd(directory), file->name, 0);
	}
	array_free(&files);
	if (directory)
		closedir(directory);
	return ret;
}
