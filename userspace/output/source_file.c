// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "output/source_file.h"

#define MAX_SOURCE_SIZE (64 * MIB)

/* The path is untrusted, and opening a device or a pipe could block or have effects. */
static int open_regular(const char *path, struct stat *st)
{
	if (stat(path, st) || !S_ISREG(st->st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static int open_source(const char *path, const char *directory, struct stat *st)
{
	char candidate[PATH_MAX];

	for (const char *end = path; directory && *end; end = strchrnul(end + 1, '/')) {
		int size = snprintf(candidate, sizeof(candidate), "%s/%s", directory, end);
		int fd = size < PATH_MAX ? open_regular(candidate, st) : -1;

		if (fd >= 0)
			return fd;
	}
	return open_regular(path, st);
}

static bool split_lines(struct source_file *file, size_t size)
{
	char *end = file->text + size;

	for (char *line = file->text; line < end;) {
		char *stop = memchr(line, '\n', end - line) ?: end;

		*stop = 0;
		if (stop > line && stop[-1] == '\r')
			stop[-1] = 0;
		if (!array_push(&file->lines, line))
			return false;
		line = stop + 1;
	}
	return true;
}

static bool is_newer(const struct stat *source, const struct tracedec_module *module)
{
	struct stat binary;

	return module->code == TRACEDEC_CODE_NATIVE && !stat(module->path, &binary) &&
	       (compare(source->st_mtim.tv_sec, binary.st_mtim.tv_sec) ?:
			compare(source->st_mtim.tv_nsec, binary.st_mtim.tv_nsec)) > 0;
}

bool source_file_read(struct source_file *file, const char *path, const char *directory,
		      const struct tracedec_module *module)
{
	struct stat st;
	int fd = open_source(path, directory, &st);
	ssize_t size = -1;

	*file = (struct source_file){};
	if (fd < 0) {
		file->problem = "the file is missing; name its directory with --source-dir";
		return true;
	}
	if (st.st_size <= (off_t)MAX_SOURCE_SIZE) {
		file->text = malloc(st.st_size + 1);
		size = file->text ? io_read_at(fd, file->text, st.st_size, 0) : 0;
	}
	close(fd);
	if (size < 0) {
		file->problem = "the file is too large or cannot be read";
		return true;
	}
	if (is_newer(&st, module))
		file->problem = "the file is newer than the binary, so its lines may have moved";
	return file->text && split_lines(file, size);
}

void source_file_free(struct source_file *file)
{
	free(file->text);
	array_free(&file->lines);
}
