// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "image/parts.h"
#include "image/store.h"
#include "trace/file_id.h"

/* The largest copy of a file that a trace may hold. */
#define MAX_COPY_SIZE MAX_BUFFER_SIZE

struct bucket {
	u64 hash;
	struct image *first;
};

struct image_store {
	struct locator *locator;
	function_table_open_fn open_function_table;
	struct table buckets;
	ARRAY(struct image *) images;
};

struct image_store *image_store_new(const char *sysroot, function_table_open_fn open_function_table)
{
	struct image_store *store = calloc(1, sizeof(*store));

	if (!store)
		return NULL;
	store->open_function_table = open_function_table;
	store->buckets = TABLE(struct bucket, hash);
	store->locator = locator_new(sysroot);
	if (!store->locator) {
		image_store_free(store);
		return NULL;
	}
	return store;
}

void image_store_use_held_files(struct image_store *store, struct held_files *files)
{
	locator_use_held_files(store->locator, files);
}

static void image_free(struct image *image)
{
	image_parts_free(&image->parts);
	buffer_free(&image->binary_copy.bytes);
	buffer_free(&image->debug_copy.bytes);
	free(image);
}

void image_store_free(struct image_store *store)
{
	if (!store)
		return;
	array_for_each(image, &store->images)
		image_free(*image);
	array_free(&store->images);
	table_free(&store->buckets);
	locator_free(store->locator);
	free(store);
}

struct locator *image_store_locator(struct image_store *store)
{
	return store->locator;
}

static struct image *image_new(const struct image_store *store, const struct file_id *id)
{
	size_t path_size = strlen(id->path) + 1;
	struct image *image = calloc(1, sizeof(*image) + path_size);

	if (!image)
		return NULL;
	image->id = *id;
	image->id.path = memcpy(image + 1, id->path, path_size);
	image->locator = store->locator;
	image->open_function_table = store->open_function_table;
	image_parts_init(&image->parts);
	return image;
}

static struct image *find_or_add(struct image_store *store, const struct file_id *id)
{
	u64 hash = file_id_hash(id);
	struct bucket *bucket = table_add(&store->buckets, &hash);
	struct image *image;

	if (!bucket || !array_reserve(&store->images, store->images.count + 1))
		return NULL;
	for (image = bucket->first; image; image = image->next)
		if (file_id_equal(&image->id, id))
			return image;
	image = image_new(store, id);
	if (!image)
		return NULL;
	image->next = bucket->first;
	bucket->first = image;
	store->images.items[store->images.count++] = image;
	return image;
}

struct image *image_store_get(struct image_store *store, const struct file_id *file)
{
	struct image *image = find_or_add(store, file);

	if (image)
		image_hold(image);
	return image;
}

void image_hold(struct image *image)
{
	image->references++;
}

void image_put(struct image *image)
{
	if (image)
		image->references--;
}

int image_store_add(struct image_store *store, const struct file_record *piece,
		    struct tracedec_error *err)
{
	bool is_debug = starts_with(piece->file.path, DEBUG_COPY_PREFIX);
	struct file_id id = piece->file;
	struct image_copy *copy;
	struct image *image;

	if (piece->total > MAX_COPY_SIZE)
		return fail(err, -EFBIG,
			    "the trace's copy of %s is larger than the limit of %zu MiB", id.path,
			    MAX_COPY_SIZE / MIB);
	if (is_debug)
		id.path += strlen(DEBUG_COPY_PREFIX);
	image = find_or_add(store, &id);
	if (!image)
		return fail_memory(err);
	copy = is_debug ? &image->debug_copy : &image->binary_copy;
	if (!piece->offset && !copy->complete)
		buffer_clear(&copy->bytes);
	/* A copy that lost a piece to a damaged chunk is never complete, and so is never used. */
	if (copy->complete || piece->offset != copy->bytes.size ||
	    piece->offset + piece->size > piece->total)
		return 0;
	buffer_append(&copy->bytes, piece->data, piece->size);
	if (copy->bytes.failed)
		return fail_memory(err);
	copy->complete = copy->bytes.size == piece->total;
	/*
	 * In a stream the copy may arrive after a failed search. Nothing refers to its parts then.
	 */
	if (copy->complete && image_state(image) > IMAGE_LOADED) {
		image_parts_free(&image->parts);
		image_parts_init(&image->parts);
	}
	return 0;
}

static void unlink_image(struct image_store *store, struct image *image)
{
	u64 hash = file_id_hash(&image->id);
	struct bucket *bucket = table_find(&store->buckets, &hash);
	struct image **link = &bucket->first;

	while (*link != image)
		link = &(*link)->next;
	*link = image->next;
	if (!bucket->first)
		table_remove(&store->buckets, bucket);
}

void image_store_sweep(struct image_store *store)
{
	size_t kept = 0;

	array_for_each(slot, &store->images) {
		struct image *image = *slot;

		if (image->references || image->binary_copy.bytes.size ||
		    image->debug_copy.bytes.size) {
			elf_file_drop_pages(image->parts.binary);
			elf_file_drop_pages(image->parts.debug);
			store->images.items[kept++] = image;
			continue;
		}
		unlink_image(store, image);
		image_free(image);
	}
	store->images.count = kept;
}

size_t image_store_count(const struct image_store *store)
{
	return store->images.count;
}

struct image *image_store_at(const struct image_store *store, size_t index)
{
	return store->images.items[index];
}
