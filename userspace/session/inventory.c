// SPDX-License-Identifier: GPL-2.0-only
#include "base/hex.h"
#include "base/strview.h"
#include "base/table.h"
#include "image/store.h"
#include "session/inventory.h"
#include "session/inspect.h"

struct copy {
	const struct image *image;
	u64 bytes;
};

struct task_key {
	u64 id;
	u64 start;
};

/* The state of inventory_read(). */
struct inventory_reader {
	struct inspector inspector;
	struct inventory *inventory;
	struct image_store *images;
	struct table loss_sums;
	struct table copies;
};

static bool keep_text(struct inventory *inventory, const char **text)
{
	*text = arena_strdup(&inventory->strings, *text);
	return *text;
}

static bool count_copy(struct inventory_reader *reader, const struct file_record *piece)
{
	struct file_id id = piece->file;
	struct image *image;
	struct copy *copy;

	if (starts_with(id.path, DEBUG_COPY_PREFIX))
		id.path += strlen(DEBUG_COPY_PREFIX);
	image = image_store_get(reader->images, &id);
	copy = image ? table_add(&reader->copies, &image) : NULL;
	image_put(image);
	if (copy)
		copy->bytes += piece->size;
	return copy;
}

static bool take_record(struct inventory_reader *reader, const struct record *record)
{
	struct inventory *inventory = reader->inventory;
	struct counter_record counter;
	struct loss_sum *loss;

	switch (record->type) {
	case RECORD_HOST:
		inventory->host = record->host;
		inventory->host.name = inventory->host.name ?: "";
		return keep_text(inventory, &inventory->host.name) &&
		       keep_text(inventory, &inventory->host.kernel_release) &&
		       keep_text(inventory, &inventory->host.kernel_build_id) &&
		       keep_text(inventory, &inventory->host.command);
	case RECORD_COUNTER:
		counter = record->counter;
		return inventory->counters.count == MAX_COUNTERS ||
		       (keep_text(inventory, &counter.name) &&
			array_push(&inventory->counters, counter));
	case RECORD_LOSS:
		loss = table_add(&reader->loss_sums, (u32[]){ record->cpu, record->loss.cause });
		if (loss)
			loss->count += record->loss.count;
		return loss;
	case RECORD_FILE:
		return count_copy(reader, &record->file);
	default:
		return true;
	}
}

static int observe(struct inspector *inspector, const struct record *record,
		   struct tracedec_error *err)
{
	struct inventory_reader *reader =
		container_of(inspector, struct inventory_reader, inspector);

	if (record->type < NR_RECORD_TYPES)
		reader->inventory->records[record->type]++;
	return take_record(reader, record) ? 0 : fail_memory(err);
}

static int count_event(struct inspector *inspector, const struct decoded_event *decoded,
		       struct tracedec_error *err)
{
	struct inventory_reader *reader =
		container_of(inspector, struct inventory_reader, inspector);

	if (record_is_event(decoded->type))
		reader->inventory->records[decoded->type]++;
	return 0;
}

static int loss_order(const void *left, const void *right)
{
	const struct loss_sum *a = left, *b = right;

	return compare(a->cause, b->cause) ?: compare(a->cpu, b->cpu);
}

static int binary_order(const void *left, const void *right)
{
	const struct binary *a = left, *b = right;
	int order = strcmp(a->path, b->path) ?: strcmp(a->build_id, b->build_id);

	return order ?: compare(a->state, b->state);
}

static bool list_binaries(struct inventory_reader *reader)
{
	for (size_t i = 0; i < image_store_count(reader->images); i++) {
		struct image *image = image_store_at(reader->images, i);
		const struct copy *copy = table_find(&reader->copies, &image);
		const struct file_id *id = image_id(image);
		struct binary binary = { id->path, "", image_state(image), copy ? copy->bytes : 0 };

		hex_format(binary.build_id, id->build_id, id->build_id_size);
		if (!array_push(&reader->inventory->binaries, binary))
			return false;
	}
	array_sort(&reader->inventory->binaries, binary_order);
	return true;
}

static bool list_losses(struct inventory_reader *reader)
{
	const struct loss_sum *loss;

	table_for_each(loss, &reader->loss_sums) {
		if (loss->count && !array_push(&reader->inventory->losses, *loss))
			return false;
	}
	array_sort(&reader->inventory->losses, loss_order);
	return true;
}

/* A profile lists a thread once for each name that it has had. */
static bool count_threads(struct inventory *inventory)
{
	struct table processes = TABLE(struct task_key, start);
	struct table threads = TABLE(struct task_key, start);
	bool whole = true;

	for (size_t i = 0; whole && i < inventory->profile->nr_threads; i++) {
		const struct tracedec_thread *thread = inventory->profile->threads[i]->thread;

		whole = table_add(&processes, (u64[]){ thread->pid, thread->process_start_ns }) &&
			table_add(&threads, (u64[]){ thread->tid, thread->start_ns });
	}
	inventory->processes = processes.count;
	inventory->threads = threads.count;
	table_free(&processes);
	table_free(&threads);
	return whole;
}

int inventory_read(struct inventory *inventory, struct tracedec_session *session,
		   struct tracedec_error *err)
{
	struct inventory_reader reader = {
		.inspector = { .observe = observe, .decoded = count_event },
		.inventory = inventory,
		.images = session_images(session),
		.loss_sums = TABLE(struct loss_sum, cause),
		.copies = TABLE(struct copy, image),
	};
	int ret;

	*inventory = (struct inventory){
		.host = { .kernel_release = "", .kernel_build_id = "", .command = "", .name = "" },
	};
	session_set_inspector(session, &reader.inspector);
	ret = tracedec_profile(session, 0, 0, &inventory->profile, err);
	session_set_inspector(session, NULL);
	ret = ret ?: tracedec_status(session, &inventory->status, err);
	if (!ret && !(list_binaries(&reader) && list_losses(&reader) && count_threads(inventory)))
		ret = fail_memory(err);
	table_free(&reader.copies);
	table_free(&reader.loss_sums);
	return ret;
}

void inventory_free(struct inventory *inventory)
{
	tracedec_profile_free(inventory->profile);
	array_free(&inventory->binaries);
	array_free(&inventory->losses);
	array_free(&inventory->counters);
	arena_free(&inventory->strings);
}

struct counter_record inventory_counter(const struct inventory *inventory, const char *name)
{
	array_for_each(counter, &inventory->counters) {
		if (!strcmp(counter->name, name))
			return *counter;
	}
	return (struct counter_record){};
}
