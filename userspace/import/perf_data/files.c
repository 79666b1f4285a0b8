// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "import/perf_data/files.h"

/* Choosing a file takes a look at each, so it is not done for every record. */
#define RECORDS_PER_TURN 64

static struct perf_data_file *add_file(struct perf_files *files, struct perf_file file)
{
	struct perf_data_file *added = calloc(1, sizeof(*added));

	if (!added || !array_push(&files->all, added)) {
		free(added);
		return NULL;
	}
	added->file = file;
	return added;
}

/* perf numbers the files without holes, and has at most one for each CPU. */
static bool has_later_part(const struct perf_header *header, size_t number)
{
	char path[PATH_MAX + sizeof(".8192")];

	while (++number < header->nr_cpus) {
		snprintf(path, sizeof(path), "%s.%zu", header->path, number);
		if (!access(path, F_OK))
			return true;
	}
	return false;
}

/* Returns 1, or 0 if there is no file with that number. */
static int open_part(struct perf_files *files, const struct perf_header *header, size_t number,
		     struct tracedec_error *err)
{
	struct perf_data_file *part = add_file(files, (struct perf_file){ .fd = -1 });
	struct stat st;
	char *path;

	if (!part || asprintf(&path, "%s.%zu", header->path, number) < 0)
		return fail_memory(err);
	part->file.path = path;
	part->file.fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (part->file.fd < 0 && errno == ENOENT) {
		if (has_later_part(header, number))
			return fail(err, -ENOENT, "%s is missing; copy the whole directory", path);
		files->all.count--;
		free(path);
		free(part);
		return 0;
	}
	if (part->file.fd < 0 || fstat(part->file.fd, &st))
		return fail_errno(err, "cannot open %s: %m", path);
	if (!S_ISREG(st.st_mode))
		return fail(err, -EINVAL, "%s is not a regular file; copy or record it again",
			    path);
	part->file.data_end = st.st_size;
	part->stream = perf_stream_from_file(header, &part->file);
	return part->stream ? 1 : fail_memory(err);
}

/* A file that perf did not finish has lost the feature that says so, but still has its name. */
static bool may_have_parts(const struct perf_header *header)
{
	return header->is_directory ||
	       (header->incomplete && !strcmp(basename(header->path), INPUT_DIRECTORY_FILE));
}

static int open_parts(struct perf_files *files, const struct perf_header *header,
		      struct tracedec_error *err)
{
	int ret;

	do
		ret = open_part(files, header, files->all.count - 1, err);
	while (ret > 0);
	if (!ret && header->is_directory && files->all.count == 1)
		return fail(err, -ENOENT,
			    "%s has only the header of a recording by \"perf record --threads\"; "
			    "name the directory that holds it and data.0",
			    header->path);
	return ret;
}

int perf_files_open(struct perf_files *files, const struct perf_header *header, struct input *pipe,
		    struct tracedec_error *err)
{
	struct perf_data_file *first = add_file(files, header->file);

	if (first)
		first->stream = pipe ? perf_stream_from_pipe(pipe) :
				       perf_stream_from_file(header, &first->file);
	if (!first || !first->stream)
		return fail_memory(err);
	return !pipe && may_have_parts(header) ? open_parts(files, header, err) : 0;
}

void perf_files_free(struct perf_files *files)
{
	for (size_t i = 0; i < files->all.count; i++) {
		struct perf_data_file *part = files->all.items[i];

		perf_stream_free(part->stream);
		/* The path and the descriptor of the first belong to the input. */
		if (i && part->file.fd >= 0)
			close(part->file.fd);
		if (i)
			free((char *)part->file.path);
		free(part);
	}
	array_free(&files->all);
}

static struct perf_data_file *furthest_behind(const struct perf_files *files)
{
	struct perf_data_file *best = NULL;

	array_for_each(part, &files->all) {
		if (!(*part)->ended && (!best || (*part)->time < best->time))
			best = *part;
	}
	return best;
}

int perf_files_next(struct perf_files *files, struct perf_record *record,
		    struct tracedec_error *err)
{
	for (;;) {
		int ret;

		if (!files->turn_left) {
			files->current = furthest_behind(files);
			if (!files->current)
				return 0;
			files->turn_left = RECORDS_PER_TURN;
		}
		files->turn_left--;
		ret = perf_stream_next(files->current->stream, record, err);
		if (ret)
			return ret;
		files->current->ended = true;
		files->turn_left = 0;
	}
}
