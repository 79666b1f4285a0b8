// SPDX-License-Identifier: GPL-2.0-only
/*
 * A pack with stack snapshots and binaries. The input is decoded to learn which binaries its stacks
 * need, and an excerpt of each is written. Then the input is read again and copied record by
 * record.
 */
#include "image/elf/excerpt.h"
#include "image/store.h"
#include "runtime/runtime.h"
#include "session/formats.h"
#include "pack/packer.h"
#include "trace/whole.h"

/* A decoder holds the copies in memory, so larger ones have source lines only with --inline. */
#define MAX_UNASKED_SIZE (256 * MIB)

struct copier {
	struct inspector inspector;
	struct record_sink binaries;
	struct record_sink records;
	struct packer *packer;
};

static int inspect_event(struct inspector *inspector, const struct decoded_event *decoded,
			 struct tracedec_error *err)
{
	return packer_select_threads(container_of(inspector, struct copier, inspector)->packer,
				     decoded, err);
}

static int put_piece(struct record_sink *sink, const struct record *record,
		     struct tracedec_error *err)
{
	return writer_put(container_of(sink, struct copier, binaries)->packer->writer, record, err);
}

static int copy_record(struct record_sink *sink, const struct record *record,
		       struct tracedec_error *err)
{
	struct packer *packer = container_of(sink, struct copier, records)->packer;

	return record->type == RECORD_FILE ? 0 : packer_put(packer, record, err);
}

static int put_excerpt(struct copier *copier, const struct file_id *id, const u8 *data, size_t size,
		       struct tracedec_error *err)
{
	bool lines = session_opts(copier->packer->session)->flags & TRACEDEC_OPEN_INLINE;
	struct record record = record_of_trace(RECORD_FILE, 0);
	struct excerpt *excerpt;
	int ret = excerpt_of_bytes(data, size, true, runtime_needs_data, &excerpt);

	if (!ret && !lines && excerpt_left(excerpt) > MAX_UNASKED_SIZE) {
		excerpt_free(excerpt);
		ret = excerpt_of_bytes(data, size, false, runtime_needs_data, &excerpt);
	}
	if (ret)
		return fail_memory(err);
	record.file.file = *id;
	while (ret >= 0 && excerpt_left(excerpt))
		ret = excerpt_put(excerpt, &record, &copier->binaries, err);
	excerpt_free(excerpt);
	return min(ret, 0);
}

static int put_image(struct copier *copier, struct image *image, struct tracedec_error *err)
{
	struct file_id id = *image_id(image);
	struct buffer path = {};
	const u8 *data;
	size_t size;
	int ret = image_binary(image, &data, &size);

	if (ret <= 0)
		return ret ? fail_memory(err) : 0;
	ret = put_excerpt(copier, &id, data, size, err);
	if (ret)
		return ret;
	ret = image_debug_file(image, &data, &size);
	if (ret <= 0)
		return ret ? fail_memory(err) : 0;
	buffer_printf(&path, DEBUG_COPY_PREFIX "%s", id.path);
	id.path = (const char *)path.data;
	ret = path.failed ? fail_memory(err) : put_excerpt(copier, &id, data, size, err);
	buffer_free(&path);
	return ret;
}

static int put_images(struct copier *copier, struct tracedec_error *err)
{
	struct image_store *images = session_images(copier->packer->session);
	int ret = 0;

	for (size_t i = 0; !ret && i < image_store_count(images); i++) {
		struct image *image = image_store_at(images, i);

		if (image_state(image) == IMAGE_LOADED)
			ret = put_image(copier, image, err);
	}
	return ret;
}

static int copy_source(struct copier *copier, struct source *source, struct tracedec_error *err)
{
	const struct source_ops *ops = source->ops;
	struct record_sink *sink = &copier->records;
	struct packer *packer = copier->packer;
	void *scratch = NULL;
	struct block *block;
	int ret;

	while ((ret = ops->read(source, sink, &block, err)) > 0) {
		bool ends_batch = block->ends_batch;
		int decoded = ops->decode(source, block, &scratch, sink, err);

		ret = ops->release(source, block, decoded < 0 ? NULL : sink, err);
		ret = decoded < 0 ? decoded : ret;
		if (!ret && ends_batch)
			ret = writer_flush(packer->writer, packer->time, err);
		if (ret)
			break;
	}
	if (scratch)
		ops->free_scratch(scratch);
	return ret || !ops->finish ? ret : ops->finish(source, sink, err);
}

static int copy_input(struct copier *copier, const char *path, struct tracedec_error *err)
{
	struct source *source;
	struct input *input = NULL;
	int ret = formats_open_files(path, session_opts(copier->packer->session)->more_paths,
				     &input, &source, err);

	if (!ret) {
		ret = copy_source(copier, source, err);
		source->ops->free(source);
	}
	input_free(input);
	return ret;
}

int pack_whole(struct packer *packer, const char *path, struct tracedec_error *err)
{
	struct copier copier = { .inspector.decoded = inspect_event,
				 .binaries.put = put_piece,
				 .records.put = copy_record,
				 .packer = packer };
	int ret = packer_decode(packer, &copier.inspector, err);

	ret = ret ?: put_images(&copier, err);
	return ret ?: copy_input(&copier, path, err);
}
