// SPDX-License-Identifier: GPL-2.0-only
#include "base/merge.h"
#include "session/pipeline.h"

/* Blocks in flight for each worker: enough that a slow one does not leave the others idle. */
#define BLOCKS_PER_WORKER 6

/* A batch is held in memory whole, so a longer one is cut. */
#define MAX_BATCH_BLOCKS 1024

/* A block on its way, or a run of side-band decoded events, which has no block. */
struct load {
	struct job job;
	struct pipeline *pipeline;
	struct load *next;
	struct block *block;
	struct decoded_events decoded_events;
	size_t taken; /* decoded events that have been handed out */
	size_t order; /* in its batch */
	bool ends_batch;
	int status;
	struct tracedec_error error;
};

struct worker {
	_Alignas(64) struct resolver resolver;
	void *scratch;
};

struct pipeline {
	struct source *source;
	const struct decoding *shared;
	struct record_sink *side_band;
	struct pool *pool;
	struct worker *workers;

	/* Loads in the order of reading. The first @batch_size are being handed out. */
	struct load *first;
	struct load **last;
	struct load *side; /* collects side-band decoded events until the next block */
	struct load *spare;
	size_t nr_loads;
	size_t nr_batches; /* that are whole */
	size_t open_size; /* loads since the last whole batch */
	size_t batch_size;
	bool read_all;
	u64 horizon;

	struct merge heap; /* the loads of the batch that have events left */
	struct load *current; /* whose moment was last handed out */
	struct decoded_event batch_end;
};

struct pipeline *pipeline_new(struct source *source, const struct decoding *shared,
			      struct record_sink *side_band)
{
	struct pipeline *pipeline = calloc(1, sizeof(*pipeline));
	unsigned int jobs = shared->opts.jobs;

	if (!pipeline)
		return NULL;
	pipeline->source = source;
	pipeline->shared = shared;
	pipeline->side_band = side_band;
	pipeline->last = &pipeline->first;
	pipeline->workers = aligned_alloc(_Alignof(struct worker), jobs * sizeof(struct worker));
	for (unsigned int i = 0; pipeline->workers && i < jobs; i++) {
		resolver_init(&pipeline->workers[i].resolver, shared, i);
		pipeline->workers[i].scratch = NULL;
	}
	pipeline->pool = pool_new(jobs);
	if (pipeline->workers && pipeline->pool)
		return pipeline;
	pipeline_free(pipeline);
	return NULL;
}

static void decoded_events_free(struct decoded_events *decoded_events)
{
	array_free(&decoded_events->list);
	buffer_free(&decoded_events->notes);
}

static void free_loads(struct pipeline *pipeline, struct load *load)
{
	while (load) {
		struct load *next = load->next;

		if (load->block)
			pipeline->source->ops->release(pipeline->source, load->block, NULL, NULL);
		decoded_events_free(&load->decoded_events);
		free(load);
		load = next;
	}
}

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	pool_free(pipeline->pool);
	free_loads(pipeline, pipeline->first);
	free_loads(pipeline, pipeline->side);
	free_loads(pipeline, pipeline->spare);
	for (unsigned int i = 0; pipeline->workers && i < pipeline->shared->opts.jobs; i++) {
		resolver_free(&pipeline->workers[i].resolver);
		if (pipeline->workers[i].scratch)
			pipeline->source->ops->free_scratch(pipeline->workers[i].scratch);
	}
	free(pipeline->workers);
	array_free(&pipeline->heap);
	free(pipeline);
}

static int by_time(const void *a, const void *b)
{
	const struct decoded_event *left = a, *right = b;

	return compare(left->time, right->time) ?: compare(left->index, right->index);
}

static void sort_events(struct decoded_events *decoded_events)
{
	for (size_t i = 1; i < decoded_events->list.count; i++) {
		if (decoded_events->list.items[i].time < decoded_events->list.items[i - 1].time) {
			array_sort(&decoded_events->list, by_time);
			return;
		}
	}
}

static int decode(struct pipeline *pipeline, unsigned int index, struct block *block,
		  struct decoded_events *out, u32 only, struct tracedec_error *err)
{
	struct worker *worker = &pipeline->workers[index];

	resolver_begin(&worker->resolver, out, only);
	return pipeline->source->ops->decode(pipeline->source, block, &worker->scratch,
					     &worker->resolver.sink, err);
}

static void run_load(struct job *job, unsigned int worker)
{
	struct load *load = container_of(job, struct load, job);

	load->status = decode(load->pipeline, worker, load->block, &load->decoded_events,
			      EVERY_EVENT, &load->error);
	if (!load->block->unsorted)
		sort_events(&load->decoded_events);
}

static struct load *get_load(struct pipeline *pipeline)
{
	struct load *load = pipeline->spare ?: calloc(1, sizeof(*load));

	if (!load)
		return NULL;
	pipeline->spare = load->next;
	load->job.run = run_load;
	load->pipeline = pipeline;
	load->next = NULL;
	load->decoded_events.list.count = 0;
	buffer_clear(&load->decoded_events.notes);
	load->taken = 0;
	load->ends_batch = false;
	load->status = 0;
	return load;
}

static void enqueue(struct pipeline *pipeline, struct load *load, bool ends_batch)
{
	load->order = pipeline->open_size++;
	load->ends_batch = ends_batch;
	*pipeline->last = load;
	pipeline->last = &load->next;
	pipeline->nr_loads++;
	if (ends_batch) {
		pipeline->nr_batches++;
		pipeline->open_size = 0;
	}
}

static bool open_side_load(struct pipeline *pipeline)
{
	pipeline->side = pipeline->side ?: get_load(pipeline);
	return pipeline->side;
}

static void close_side_load(struct pipeline *pipeline, bool ends_batch)
{
	if (pipeline->side)
		enqueue(pipeline, pipeline->side, ends_batch);
	pipeline->side = NULL;
}

int pipeline_add_side_band(struct pipeline *pipeline, const struct record *record, u64 time)
{
	if (!open_side_load(pipeline))
		return -ENOMEM;
	return resolver_side_band(&pipeline->workers[0].resolver, record, time,
				  &pipeline->side->decoded_events);
}

static int read_block(struct pipeline *pipeline, struct tracedec_error *err)
{
	struct source *source = pipeline->source;
	struct block *block;
	struct load *load;
	int ret = source->ops->read(source, pipeline->side_band, &block, err);

	if (ret < 0)
		return ret;
	if (!ret) {
		if (!open_side_load(pipeline))
			return fail_memory(err);
		close_side_load(pipeline, true);
		pipeline->read_all = true;
		return 0;
	}
	load = get_load(pipeline);
	if (!load) {
		source->ops->release(source, block, NULL, NULL);
		return fail_memory(err);
	}
	load->block = block;
	close_side_load(pipeline, false);
	enqueue(pipeline, load, block->ends_batch || pipeline->open_size >= MAX_BATCH_BLOCKS);
	pipeline->horizon = max(pipeline->horizon, block->last_time);
	process_table_seal(pipeline->shared->process_table, block->last_time);
	pool_submit(pipeline->pool, &load->job);
	return 0;
}

static int read_ahead(struct pipeline *pipeline, struct tracedec_error *err)
{
	size_t window = (size_t)(pipeline->shared->opts.jobs - 1) * 2 * BLOCKS_PER_WORKER;
	int ret = 0;

	while (!ret && !pipeline->read_all &&
	       (!pipeline->nr_batches || pipeline->nr_loads < window))
		ret = read_block(pipeline, err);
	return ret == -EAGAIN && pipeline->nr_batches ? 0 : ret;
}

static u64 next_time(const struct load *load)
{
	return load->decoded_events.list.items[load->taken].time;
}

static int begin_batch(struct pipeline *pipeline, struct tracedec_error *err)
{
	pipeline->batch_end = (struct decoded_event){ .type = RECORD_END };
	for (struct load *load = pipeline->first; load; load = load->next) {
		if (load->block) {
			pool_wait(pipeline->pool, &load->job);
			pipeline->batch_end.time =
				max(pipeline->batch_end.time, load->block->last_time);
		}
		if (load->status < 0)
			return fail(err, load->status, "%s", load->error.message);
		if (load->decoded_events.list.count &&
		    !array_push(&pipeline->heap,
				((struct merge_run){ next_time(load), load->order, load })))
			return fail_memory(err);
		pipeline->batch_size++;
		if (load->ends_batch)
			break;
	}
	merge_start(&pipeline->heap);
	return 0;
}

static int end_batch(struct pipeline *pipeline, struct tracedec_error *err)
{
	struct source *source = pipeline->source;
	int ret = 0;

	for (; pipeline->batch_size && !ret; pipeline->batch_size--) {
		struct load *load = pipeline->first;

		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the batch is in the list */
		pipeline->first = load->next;
		if (!pipeline->first)
			pipeline->last = &pipeline->first;
		pipeline->nr_loads--;
		if (load->block)
			ret = source->ops->release(source, load->block, pipeline->side_band, err);
		load->block = NULL;
		load->next = pipeline->spare;
		pipeline->spare = load;
	}
	pipeline->nr_batches--;
	pipeline->current = NULL;
	if (!ret && pipeline->read_all && !pipeline->nr_batches && source->ops->finish)
		ret = source->ops->finish(source, pipeline->side_band, err);
	return ret;
}

int pipeline_next(struct pipeline *pipeline, const struct decoded_event **decoded,
		  struct tracedec_error *err)
{
	struct load *load;
	int ret;

	if (unlikely(!pipeline->batch_size)) {
		ret = read_ahead(pipeline, err);
		if (ret || !pipeline->nr_batches)
			return ret;
		ret = begin_batch(pipeline, err);
		if (ret)
			return ret;
	}
	if (unlikely(!pipeline->heap.count)) {
		*decoded = &pipeline->batch_end;
		return end_batch(pipeline, err) ?: 1;
	}
	load = pipeline->heap.items[0].data;
	*decoded = &load->decoded_events.list.items[load->taken++];
	if (load->taken == load->decoded_events.list.count)
		merge_pop(&pipeline->heap);
	else
		merge_advance(&pipeline->heap, next_time(load));
	pipeline->current = load;
	return 1;
}

static const struct decoded_event *current_event(const struct pipeline *pipeline)
{
	return &pipeline->current->decoded_events.list.items[pipeline->current->taken - 1];
}

const void *pipeline_notes(const struct pipeline *pipeline)
{
	const struct decoded_event *decoded = current_event(pipeline);

	return decoded->notes_size ? pipeline->current->decoded_events.notes.data + decoded->notes :
				     NULL;
}

int pipeline_revisit(struct pipeline *pipeline, struct tracedec_error *err)
{
	struct decoded_events scratch = {};
	int ret;

	if (!pipeline->current || !pipeline->current->block)
		return fail(err, -EINVAL, "there is no sample to look at again");
	ret = decode(pipeline, 0, pipeline->current->block, &scratch,
		     current_event(pipeline)->index, err);
	decoded_events_free(&scratch);
	return ret;
}

u64 pipeline_horizon(const struct pipeline *pipeline)
{
	return pipeline->horizon;
}

void pipeline_pause(struct pipeline *pipeline)
{
	for (struct load *load = pipeline->first; load; load = load->next) {
		if (load->block)
			pool_wait(pipeline->pool, &load->job);
	}
}

void pipeline_each_resolver(struct pipeline *pipeline, void (*fn)(struct resolver *resolver))
{
	pipeline_pause(pipeline);
	for (unsigned int i = 0; i < pipeline->shared->opts.jobs; i++)
		fn(&pipeline->workers[i].resolver);
}

static void mark_loads(const struct load *load)
{
	for (; load; load = load->next) {
		array_for_each(decoded, &load->decoded_events.list) {
			mark_thread(decoded->thread);
			mark_stack(decoded->stack);
			mark_region(decoded->region);
			if (decoded->type == RECORD_SWITCH)
				mark_thread(decoded->next);
			else if (decoded->type == RECORD_WAKE)
				mark_waker(decoded->waker);
		}
	}
}

void pipeline_mark(struct pipeline *pipeline)
{
	pipeline_pause(pipeline);
	mark_loads(pipeline->first);
	mark_loads(pipeline->side);
}
