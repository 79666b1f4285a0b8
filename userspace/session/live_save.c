// SPDX-License-Identifier: GPL-2.0-only
#include "capture/assets/mapped_file.h"
#include "image/elf/excerpt.h"
#include "runtime/runtime.h"
#include "session/live_save.h"
#include "trace/output_file.h"
#include "trace/whole.h"

#define MAX_COPY_SIZE (1024 * MIB)

struct file_copier {
	struct record_sink sink;
	struct writer *writer;
	struct tracedec_error *err;
};

static int put_piece(struct record_sink *sink, const struct record *record,
		     struct tracedec_error *err)
{
	return writer_put(container_of(sink, struct file_copier, sink)->writer, record, err);
}

static int copy_file(const struct file_id *id, int fd, void *arg)
{
	struct record record = record_of_trace(RECORD_FILE, 0);
	struct file_copier *copier = arg;
	struct excerpt *excerpt;
	int ret;

	if (mapped_file_is_in_place(id) || !mapped_file_is_intact(fd, id))
		return 0;
	if (excerpt_of_file(fd, id->size, runtime_needs_data, &excerpt))
		return fail_memory(copier->err);
	record.file.file = *id;
	for (ret = excerpt_left(excerpt) <= MAX_COPY_SIZE; ret > 0 && excerpt_left(excerpt);)
		ret = excerpt_put(excerpt, &record, &copier->sink, copier->err);
	excerpt_free(excerpt);
	return min(ret, 0);
}

static int write_copies(struct held_files *files, struct chunk_sink *out,
			struct tracedec_error *err)
{
	struct file_copier copier = { .sink.put = put_piece, writer_new(out, 1), err };
	int ret = copier.writer ? held_files_for_each(files, copy_file, &copier) : -ENOMEM;

	ret = ret ?: writer_flush(copier.writer, 0, err);
	writer_free(copier.writer);
	return ret == -ENOMEM ? fail_memory(err) : ret;
}

int live_save(struct flight *flight, struct held_files *files, const char *path,
	      struct tracedec_error *err)
{
	struct flight_snapshot *snapshot;
	struct renumberer renumberer;
	struct output_file file;
	int ret = flight_snapshot(flight, &snapshot, err);

	if (ret)
		return ret;
	renumberer_init(&renumberer, &file.sink);
	ret = output_file_open(&file, path, err);
	ret = ret ?: write_copies(files, &renumberer.sink, err);
	ret = ret ?: flight_snapshot_append(snapshot, &renumberer, err);
	renumberer_free(&renumberer);
	flight_snapshot_free(snapshot);
	return output_file_finish(&file, ret, err);
}
