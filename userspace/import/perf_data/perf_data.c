// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reader of perf.data: records flow from the stream through the ordering queue, and from there
 * the side band goes to the session and the samples go into blocks. A block is only a list of where
 * its records lie; the workers parse them.
 */
#include <inttypes.h>

#include "import/note.h"
#include "import/perf_data/counter.h"
#include "import/perf_data/perf_data.h"
#include "import/perf_data/decode.h"
#include "import/perf_data/deferred.h"
#include "import/perf_data/files.h"
#include "perf/stack.h"
#include "perf/sample.h"
#include "import/perf_data/side_band.h"

#define BLOCK_RECORDS 2048
#define BLOCK_BYTES (2 * MIB)
#define USUAL_STACK_BYTES (8 * KIB) /* what a snapshot that is yet to be read counts for */

struct perf_block {
	struct block block;
	u32 count;
	u32 damaged;
	size_t bytes;
	struct perf_item items[BLOCK_RECORDS];
};

struct perf_data {
	struct source source;
	struct input *input;
	struct perf_header header;
	struct perf_files files;
	struct perf_order order;
	struct deferred_queue deferred;
	struct perf_side_band side;
	struct perf_block *filling;
	u64 earliest; /* the time after that of the last block */
	u16 machine;
	bool host_delivered;
	bool defers_chains; /* so the ordered records pass through @deferred */
	bool ended;
	bool finished;
	size_t nr_delivered; /* events */
	u32 roles; /* a bit for each enum perf_sched_tracepoint that an event has */
	u64 damaged; /* records that are shorter than their fields */
	u64 unknown_event_samples; /* samples of no event in the header */
};

static struct perf_data *perf_of(struct source *source)
{
	return container_of(source, struct perf_data, source);
}

static int put_host(struct perf_data *perf, struct record_sink *sink, struct tracedec_error *err)
{
	const struct perf_header *header = &perf->header;
	struct record record = record_of_trace(RECORD_HOST, 0);
	struct host_record *host = &record.host;
	bool switch_records = false;

	perf->host_delivered = true;
	perf->machine = perf_header_machine(header);
	*host = (struct host_record){
		.machine = perf->machine,
		.flags = HOST_USER_ONLY | (header->system_wide ? HOST_SYSTEM_WIDE : HOST_PER_TASK),
		.nr_cpus = header->nr_cpus,
		.backend = "",
		.kernel_release = header->release,
		.kernel_build_id = "",
		.command = header->command,
		.name = header->hostname,
		.realtime = header->realtime_at_zero,
	};
	array_for_each(event, &header->events) {
		const struct perf_event_attr *attr = &(*event)->attr;

		perf->roles |= BIT((*event)->role);
		switch_records |= attr->context_switch;
		perf->side.watch_execs |= attr->mmap && !header->system_wide;
		if (perf_event_is_dummy(*event))
			continue;
		if (!attr->exclude_kernel)
			host->flags &= ~HOST_USER_ONLY;
		if (attr->sample_type & PERF_SAMPLE_STACK_USER)
			host->stack_limit = attr->sample_stack_user;
		if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
			host->chain_limit = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH;
	}
	if (!(perf->roles & (BIT(PERF_SCHED_WAKING) | BIT(PERF_SCHED_WAKEUP))))
		host->flags |= HOST_NO_WAKES;
	if (perf->roles & BIT(PERF_SCHED_SWITCH) && !header->system_wide && !switch_records)
		host->flags |= HOST_NO_SWITCH_INS;
	return sink->put(sink, &record, err);
}

static int put_counter(struct perf_data *perf, struct perf_event *event, struct record_sink *sink,
		       struct tracedec_error *err)
{
	struct record record = record_of_trace(RECORD_COUNTER, 0);
	int ret = perf_counter_describe(&perf->header, event, &record.counter, err);

	/* Both report the same wake-up, but only sched_waking runs in the waker. */
	if (event->role == PERF_SCHED_WAKEUP && (perf->roles & BIT(PERF_SCHED_WAKING)))
		event->role = PERF_SCHED_NONE;
	event->frozen = true;
	return ret ?: sink->put(sink, &record, err);
}

/* In pipe mode the header comes bit by bit, so this waits for the first record in time order. */
static int put_header_records(struct perf_data *perf, struct record_sink *sink,
			      struct tracedec_error *err)
{
	int ret = perf->host_delivered ? 0 : put_host(perf, sink, err);

	while (!ret && perf->nr_delivered < perf->header.events.count) {
		struct perf_event *event = perf->header.events.items[perf->nr_delivered++];

		if (!perf_event_is_dummy(event))
			ret = put_counter(perf, event, sink, err);
	}
	return ret;
}

static int enqueue(struct perf_data *perf, const struct perf_record *record,
		   struct tracedec_error *err)
{
	struct perf_data_file *from = perf->files.current;
	struct perf_item item = { .record = *record, .chunk = perf_stream_chunk(from->stream) };
	struct perf_origin origin;

	item.event = perf_header_event(&perf->header, record);
	if (!item.event) {
		perf->unknown_event_samples += record->type == PERF_RECORD_SAMPLE;
		return 0;
	}
	perf_origin_parse(&item.event->attr, record, &origin);
	item.time = origin.time;
	from->time = max(from->time, origin.time);
	perf->defers_chains |= perf_attr_defers_chain(&item.event->attr);

	/* Without times the order of the file is all there is, so a nanosecond stands for a step. */
	if (!(item.event->attr.sample_type & PERF_SAMPLE_TIME))
		item.time = perf->order.latest + 1;
	else if (!item.event->attr.sample_id_all && record->type != PERF_RECORD_SAMPLE)
		item.time = perf->order.latest;
	return perf_order_add(&perf->order, item) ? 0 : fail_memory(err);
}

/* Reads one record of the file. */
static int advance(struct perf_data *perf, struct tracedec_error *err)
{
	struct perf_record record;
	int ret = perf_files_next(&perf->files, &record, err);

	if (ret < 0)
		return ret;
	if (!ret) {
		perf->ended = true;
		perf_order_end_file(&perf->order);
	} else if (record.type == PERF_TOOL_FINISHED_ROUND) {
		/* In a directory, the rounds of one file say nothing of the others. */
		if (perf->files.all.count == 1)
			perf_order_end_round(&perf->order);
	} else if (record.type >= PERF_TOOL_ATTR) {
		return perf_header_update(&perf->header, &record, err);
	} else {
		return enqueue(perf, &record, err);
	}
	return 0;
}

/* Does another record, or the sched_switch tracepoint, report the same switch? */
static bool is_repeated_switch(const struct perf_data *perf, const struct perf_record *record)
{
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
		return perf->roles & BIT(PERF_SCHED_SWITCH);
	return record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static int add_to_block(struct perf_data *perf, const struct perf_item *item,
			struct tracedec_error *err)
{
	struct perf_block *block = perf->filling;

	if (!block) {
		block = malloc(sizeof(*block));
		if (!block)
			return fail_memory(err);
		memset(block, 0, offsetof(struct perf_block, items));
		block->block.ends_batch = true;
		perf->filling = block;
	}
	perf_item_get(item);

	/* Side band cannot reach back into a block, so no time may lie in two of them. */
	block->block.last_time = max(item->time, perf->earliest);
	block->items[block->count] = *item;
	block->items[block->count++].time = block->block.last_time;
	block->bytes += item->record.size + (item->record.stack_offset ? USUAL_STACK_BYTES : 0);
	return 0;
}

static int dispatch(struct perf_data *perf, const struct perf_item *item, struct record_sink *sink,
		    struct tracedec_error *err)
{
	bool is_sample = item->record.type == PERF_RECORD_SAMPLE;
	int ret = put_header_records(perf, sink, err);

	if (!ret && is_sample && !item->event->frozen)
		ret = put_counter(perf, item->event, sink, err);
	if (ret)
		return ret;
	if (perf_record_is_switch(&item->record))
		return is_repeated_switch(perf, &item->record) ? 0 : add_to_block(perf, item, err);

	ret = perf_side_band_put(&perf->side, item, sink, err);
	if (ret == -EBADMSG) {
		perf->damaged++;
		return 0;
	}
	return ret || !is_sample ? ret : add_to_block(perf, item, err);
}

static bool block_is_full(const struct perf_block *block)
{
	return block && (block->count == BLOCK_RECORDS || block->bytes >= BLOCK_BYTES);
}

static int end_side_band(struct perf_data *perf, struct record_sink *sink,
			 struct tracedec_error *err)
{
	if (perf->finished)
		return 0;
	perf->finished = true;
	if (!perf->header.events.count)
		return fail(err, -EINVAL,
			    "%s is a perf.data stream that ends before it describes an event; "
			    "check that \"perf record\" ran",
			    perf->header.path);
	return put_header_records(perf, sink, err) ?:
		       perf_side_band_finish(&perf->side, perf->order.latest, sink, err);
}

/* Sets @item to the next one that is ready to be dispatched, or to NULL. */
static int take_item(struct perf_data *perf, const struct perf_item **item,
		     struct tracedec_error *err)
{
	if (likely(!perf->defers_chains)) {
		*item = perf_order_take(&perf->order);
		return 0;
	}
	while (!(*item = deferred_queue_take(&perf->deferred, false))) {
		const struct perf_item *next = perf_order_take(&perf->order);

		if (!next) {
			*item = deferred_queue_take(&perf->deferred, perf->ended);
			break;
		}
		if (!deferred_queue_add(&perf->deferred, *next))
			return fail_memory(err);
	}
	return 0;
}

static int perf_read(struct source *source, struct record_sink *sink, struct block **block,
		     struct tracedec_error *err)
{
	struct perf_data *perf = perf_of(source);

	while (!block_is_full(perf->filling)) {
		const struct perf_item *item;
		int ret = take_item(perf, &item, err);

		if (ret)
			return ret;
		if (item) {
			ret = dispatch(perf, item, sink, err);
			perf_item_put(item);
		} else if (!perf->ended) {
			ret = advance(perf, err);
		} else if (!perf->filling) {
			return end_side_band(perf, sink, err);
		} else {
			break;
		}
		if (ret)
			return ret;
	}
	*block = &perf->filling->block;
	perf->earliest = (*block)->last_time + 1;
	perf->filling = NULL;
	return 1;
}

static int perf_decode_block(struct source *source, struct block *base, void **scratch,
			     struct record_sink *sink, struct tracedec_error *err)
{
	struct perf_block *block = container_of(base, struct perf_block, block);
	const struct perf_data *perf = perf_of(source);

	if (!*scratch)
		*scratch = perf_decoder_new(perf->machine);
	if (!*scratch)
		return fail_memory(err);
	for (u32 i = 0; i < block->count; i++) {
		int ret =
			perf_decode(*scratch, &block->items[i], base->partial_segments, sink, err);

		if (ret < 0)
			return ret;
		block->damaged += ret;
	}
	return 0;
}

static int perf_release(struct source *source, struct block *base, struct record_sink *sink,
			struct tracedec_error *err)
{
	struct perf_block *block = container_of(base, struct perf_block, block);
	struct perf_data *perf = perf_of(source);

	for (u32 i = 0; i < block->count; i++)
		perf_item_put(&block->items[i]);
	perf->damaged += block->damaged;
	free(block);
	return 0;
}

static int note_early_end(const struct perf_data_file *from, bool cut, struct record_sink *sink,
			  struct tracedec_error *err)
{
	const char *path = from->file.path;
	u64 offset;
	enum perf_stream_end end = perf_stream_end(from->stream, &offset);
	int ret = 0;

	if (end == PERF_STREAM_CUT || cut)
		ret = put_note(sink, err, "file-truncated",
			       "%s is cut off, and was read up to byte %" PRIu64 "; later samples, "
			       "and the build IDs that perf writes last, may be missing. perf was "
			       "killed, the disk filled or a copy stopped: copy or record it again",
			       path, offset);
	else if (end == PERF_STREAM_GARBLED)
		ret = put_note(
			sink, err, "chunk-damaged",
			"%s holds something that is no record at byte %" PRIu64 ", and was "
			"read up to there. It is damaged, or other output was mixed into "
			"perf's pipe: keep standard error and the command's output out of it",
			path, offset);
	return ret;
}

static int perf_finish(struct source *source, struct record_sink *sink, struct tracedec_error *err)
{
	struct perf_data *perf = perf_of(source);
	bool cut = perf->header.incomplete || input_was_cut(perf->input);
	const char *path = perf->header.path;
	int ret = 0;

	for (size_t i = 0; !ret && i < perf->files.all.count; i++)
		ret = note_early_end(perf->files.all.items[i], cut && !i, sink, err);
	if (!ret && (perf->damaged || perf->unknown_event_samples))
		ret = put_note(sink, err, "chunk-damaged",
			       "%s is damaged: %" PRIu64 " records are too short for their fields, "
			       "so samples among them have no stack, and %" PRIu64 " samples of no "
			       "known event were left out; copy or record it again",
			       path, perf->damaged, perf->unknown_event_samples);
	return ret;
}

static void perf_free_scratch(void *scratch)
{
	perf_decoder_free(scratch);
}

static void perf_free(struct source *source)
{
	struct perf_data *perf = perf_of(source);

	if (perf->filling)
		perf_release(source, &perf->filling->block, NULL, NULL);
	deferred_queue_free(&perf->deferred);
	perf_order_free(&perf->order);
	perf_files_free(&perf->files);
	perf_side_band_free(&perf->side);
	perf_header_free(&perf->header);
	free(perf);
}

static const struct source_ops perf_data_ops = {
	.format = "perf.data",
	.read = perf_read,
	.decode = perf_decode_block,
	.release = perf_release,
	.finish = perf_finish,
	.free_scratch = perf_free_scratch,
	.free = perf_free,
};

static int open_pipe(struct perf_data *perf, struct tracedec_error *err)
{
	u8 header[PERF_PIPE_HEADER_SIZE];
	ssize_t got = input_read(perf->input, header, sizeof(header), err);

	return got < 0 ? (int)got : perf_files_open(&perf->files, &perf->header, perf->input, err);
}

static int open_file(struct perf_data *perf, struct tracedec_error *err)
{
	return perf_header_read(&perf->header, perf->input, err) ?:
		       perf_files_open(&perf->files, &perf->header, NULL, err);
}

int perf_data_open(struct input *input, struct source **source, struct tracedec_error *err)
{
	struct perf_data *perf = calloc(1, sizeof(*perf));
	struct cursor start;
	const u8 *bytes;
	size_t size;
	int ret;

	if (!perf)
		return fail_memory(err);
	perf->source.ops = &perf_data_ops;
	perf->input = input;
	perf_header_init(&perf->header, input_name(input));
	perf_side_band_init(&perf->side, &perf->header);
	deferred_queue_init(&perf->deferred);

	bytes = input_peek(input, &size);
	start = cursor_over(bytes, size);
	cursor_take(&start, strlen(PERF_DATA_MAGIC));
	ret = cursor_u64(&start) == PERF_PIPE_HEADER_SIZE ? open_pipe(perf, err) :
							    open_file(perf, err);
	if (ret) {
		perf_free(&perf->source);
		return ret;
	}
	*source = &perf->source;
	return 0;
}
