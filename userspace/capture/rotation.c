// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/strview.h"
#include "capture/rotation.h"
#include "trace/live/flight.h"
#include "trace/output_file.h"
#include "trace/tdc/renumberer.h"

struct rotation {
	struct chunk_sink sink;
	struct flight *state; /* holds no batch for long, and so only makes the checkpoints */
	struct renumberer renumberer;
	struct output_file file;
	u64 first;
	u64 number;
	u64 max_files;
	u64 earlier_size;
	char base[];
};

struct numbered_path {
	char text[PATH_MAX + 24];
};

static struct numbered_path path_of(const struct rotation *rotation, u64 number)
{
	struct numbered_path path;

	snprintf(path.text, sizeof(path.text), "%s.%" PRIu64, rotation->base, number);
	return path;
}

static u64 highest_number(const char *base)
{
	const char *name = basename(base);
	char parent[PATH_MAX];
	u64 highest = 0, number;
	DIR *directory;

	snprintf(parent, sizeof(parent), "%.*s.", (int)(name - base), base);
	directory = opendir(parent);
	if (!directory)
		return 0;
	for (struct dirent *entry; (entry = readdir(directory));) {
		struct strview rest = strview_of(entry->d_name);

		if (strview_skip(&rest, name) && strview_skip(&rest, ".") &&
		    strview_decimal(rest, &number) && number < INT64_MAX)
			highest = max(highest, number);
	}
	closedir(directory);
	return highest;
}

static int put_chunk(struct chunk_sink *sink, const void *data, size_t size,
		     struct tracedec_error *err)
{
	struct rotation *rotation = container_of(sink, struct rotation, sink);
	struct chunk_sink *file = &rotation->renumberer.sink, *state = flight_sink(rotation->state);

	return file->put(file, data, size, err) ?: state->put(state, data, size, err);
}

static int open_next(struct rotation *rotation, struct tracedec_error *err)
{
	renumberer_free(&rotation->renumberer);
	renumberer_init(&rotation->renumberer, &rotation->file.sink);
	return output_file_open(&rotation->file, path_of(rotation, ++rotation->number).text, err);
}

int rotation_new(const char *base, u64 max_files, struct rotation **result,
		 struct tracedec_error *err)
{
	struct rotation *rotation;
	int ret;

	if (!strcmp(base, "-"))
		return fail(err, -EINVAL, "--rotate writes numbered files; name them with -o FILE");
	rotation = calloc(1, sizeof(*rotation) + strlen(base) + 1);
	if (!rotation)
		return fail_memory(err);
	memcpy(rotation->base, base, strlen(base) + 1);
	rotation->sink.put = put_chunk;
	rotation->max_files = max_files;
	rotation->number = highest_number(base);
	rotation->first = rotation->number + 1;
	ret = flight_new(FLIGHT_MIN_SIZE, 1, &rotation->state, err) ?: open_next(rotation, err);
	if (ret) {
		rotation_free(rotation);
		return ret;
	}
	flight_forget_copies(rotation->state);
	*result = rotation;
	return 0;
}

void rotation_free(struct rotation *rotation)
{
	if (!rotation)
		return;
	output_file_close(&rotation->file, NULL);
	renumberer_free(&rotation->renumberer);
	flight_free(rotation->state);
	free(rotation);
}

struct chunk_sink *rotation_sink(struct rotation *rotation)
{
	return &rotation->sink;
}

int rotation_start(struct rotation *rotation, struct tracedec_error *err)
{
	return output_file_place(&rotation->file, err);
}

int rotation_next_file(struct rotation *rotation, u64 time, struct tracedec_error *err)
{
	int ret = renumberer_end_trace(&rotation->renumberer, time, err);

	ret = ret ?: output_file_close(&rotation->file, err);
	if (ret)
		return ret;
	rotation->earlier_size += rotation->file.size;
	if (rotation->max_files && rotation->number + 1 - rotation->first >= rotation->max_files)
		unlink(path_of(rotation, rotation->number + 1 - rotation->max_files).text);
	ret = open_next(rotation, err);
	ret = ret ?: flight_write_continuation(rotation->state, &rotation->renumberer, err);
	return ret ?: output_file_place(&rotation->file, err);
}

int rotation_finish(struct rotation *rotation, struct tracedec_error *err)
{
	return output_file_close(&rotation->file, err);
}

u64 rotation_size(const struct rotation *rotation)
{
	return rotation->earlier_size + rotation->file.size;
}
