// SPDX-License-Identifier: GPL-2.0-only
#include "capture/assets/copier.h"
#include "capture/assets/mapped_file.h"
#include "image/elf/excerpt.h"
#include "runtime/runtime.h"
#include "trace/tdc/fields.h"
#include "trace/whole.h"

#define MAX_COPY_SIZE (1024 * MIB)

static int pack_piece(struct record_sink *sink, const struct record *record,
		      struct tracedec_error *err)
{
	struct copier *copier = container_of(sink, struct copier, sink);
	struct chunk_header header = { .kind = CHUNK_ASSETS, .records = 1, .time = record->time };

	buffer_clear(&copier->piece);
	fields_encode(&copier->piece, record);
	return chunk_pack(&copier->chunks, header, &copier->piece, 1, &copier->zstd) ? 0 : -ENOMEM;
}

/* Returns the bytes copied, 0 if the file is done with, or -ENOMEM. */
static int copy_piece(struct copier *copier, const struct open_file *file)
{
	struct record record = record_of_trace(RECORD_FILE, copier->time);
	u64 left;

	if (!copier->excerpt &&
	    excerpt_of_file(file->fd, file->id.size, runtime_needs_data, &copier->excerpt))
		return -ENOMEM;
	record.file.file = file->id;
	left = excerpt_left(copier->excerpt);
	if (!left || left > MAX_COPY_SIZE || !mapped_file_is_intact(file->fd, &file->id))
		return 0;
	return excerpt_put(copier->excerpt, &record, &copier->sink, NULL);
}

static void copy_share(struct background_job *job)
{
	struct copier *copier = container_of(job, struct copier, job);

	while (!copier->failed && copier->nr_done < copier->files.count &&
	       copier->copied < COPY_SHARE) {
		int ret = copy_piece(copier, copier->files.items[copier->nr_done]);

		copier->failed = ret < 0;
		if (ret > 0) {
			copier->copied += ret;
			continue;
		}
		excerpt_free(copier->excerpt);
		copier->excerpt = NULL;
		copier->nr_done++;
	}
	buffer_free(&copier->piece);
}

bool copier_start(struct copier *copier, struct open_file *const *files, size_t count, u64 time)
{
	if (!array_reserve(&copier->files, count))
		return false;
	memcpy(copier->files.items, files, count * sizeof(*files));
	copier->files.count = count;
	copier->sink.put = pack_piece;
	copier->time = time;
	background_job_start(&copier->job, "tracedec-copy", copy_share);
	return true;
}

int copier_collect(struct copier *copier, struct writer *writer, size_t *copied,
		   struct tracedec_error *err)
{
	int nr_done = copier->nr_done;
	int ret =
		copier->failed ? fail_memory(err) : writer_put_chunks(writer, &copier->chunks, err);

	*copied += copier->copied;
	copier->copied = copier->nr_done = 0;
	buffer_free(&copier->chunks);
	return ret ?: nr_done;
}

void copier_free(struct copier *copier)
{
	background_job_wait(&copier->job);
	excerpt_free(copier->excerpt);
	array_free(&copier->files);
	buffer_free(&copier->chunks);
	ZSTD_freeCCtx(copier->zstd);
}
