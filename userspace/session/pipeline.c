// SPDX-License-Identifier: GPL-2.0-only
#include "base/merge.h"
#include "session/pipeline.h"

/* Blocks in flight for each worker: enough that a slow one does not leave the others idle. */
#define BLOCKS_PER_WORKER 6

/* A batch is held in memory whole, so a longer one is cut. */
#define MAX_BATCH_BLOCKS 1024

/* One block to decode, or a run of side-band events, which has no block. */
struct decode_task {
	struct job job;
	struct pipeline *pipeline;
	struct decode_task *next;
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

	/* The tasks in the order of reading. The first @batch_size of them are being delivered. */
	struct decode_task *first;
	struct decode_task **last;
	struct decode_task *side; /* collects side-band events until the next block */
	struct decode_task *spare;
	size_t nr_tasks;
	size_t nr_batches; /* that are whole */
	size_t open_size; /* tasks since the last whole batch */
	size_t batch_size;
	bool read_all;
	u64 horizon;

	struct merge heap; /* the tasks of the batch that have events left */
	struct decode_task *current; /* the task whose event was delivered last */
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
	buffer_free(&decoded_events->inspections);
}

static void free_tasks(struct pipeline *pipeline, struct decode_task *task)
{
	while (task) {
		struct decode_task *next = task->next;

		if (task->block)
			pipeline->source->ops->release(pipeline->source, task->block, NULL, NULL);
		decoded_events_free(&task->decoded_events);
		free(task);
		task = next;
	}
}

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	pool_free(pipeline->pool);
	free_tasks(pipeline, pipeline->first);
	free_tasks(pipeline, pipeline->side);
	free_tasks(pipeline, pipeline->spare);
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

static void run_task(struct job *job, unsigned int worker)
{
	struct decode_task *task = container_of(job, struct decode_task, job);

	task->status = decode(task->pipeline, worker, task->block, &task->decoded_events,
			      EVERY_EVENT, &task->error);
	if (!task->block->unsorted)
		sort_events(&task->decoded_events);
}

static struct decode_task *get_task(struct pipeline *pipeline)
{
	struct decode_task *task = pipeline->spare ?: calloc(1, sizeof(*task));

	if (!task)
		return NULL;
	pipeline->spare = task->next;
	task->job.run = run_task;
	task->pipeline = pipeline;
	task->next = NULL;
	task->decoded_events.list.count = 0;
	buffer_clear(&task->decoded_events.inspections);
	task->taken = 0;
	task->ends_batch = false;
	task->status = 0;
	return task;
}

static void enqueue(struct pipeline *pipeline, struct decode_task *task, bool ends_batch)
{
	task->order = pipeline->open_size++;
	task->ends_batch = ends_batch;
	*pipeline->last = task;
	pipeline->last = &task->next;
	pipeline->nr_tasks++;
	if (ends_batch) {
		pipeline->nr_batches++;
		pipeline->open_size = 0;
	}
}

static bool open_side_task(struct pipeline *pipeline)
{
	pipeline->side = pipeline->side ?: get_task(pipeline);
	return pipeline->side;
}

static void close_side_task(struct pipeline *pipeline, bool ends_batch)
{
	if (pipeline->side)
		enqueue(pipeline, pipeline->side, ends_batch);
	pipeline->side = NULL;
}

int pipeline_add_side_band(struct pipeline *pipeline, const struct record *record, u64 time)
{
	if (!open_side_task(pipeline))
		return -ENOMEM;
	return resolver_side_band(&pipeline->workers[0].resolver, record, time,
				  &pipeline->side->decoded_events);
}

static int read_block(struct pipeline *pipeline, struct tracedec_error *err)
{
	struct source *source = pipeline->source;
	struct block *block;
	struct decode_task *task;
	int ret = source->ops->read(source, pipeline->side_band, &block, err);

	if (ret < 0)
		return ret;
	if (!ret) {
		if (!open_side_task(pipeline))
			return fail_memory(err);
		close_side_task(pipeline, true);
		pipeline->read_all = true;
		return 0;
	}
	task = get_task(pipeline);
	if (!task) {
		source->ops->release(source, block, NULL, NULL);
		return fail_memory(err);
	}
	task->block = block;
	block->partial_segments = !pipeline->shared->inspector;
	close_side_task(pipeline, false);
	enqueue(pipeline, task, block->ends_batch || pipeline->open_size >= MAX_BATCH_BLOCKS);
	pipeline->horizon = max(pipeline->horizon, block->last_time);
	process_table_seal(pipeline->shared->process_table, block->last_time);
	pool_submit(pipeline->pool, &task->job);
	return 0;
}

static int read_ahead(struct pipeline *pipeline, struct tracedec_error *err)
{
	size_t window = (size_t)(pipeline->shared->opts.jobs - 1) * 2 * BLOCKS_PER_WORKER;
	int ret = 0;

	while (!ret && !pipeline->read_all &&
	       (!pipeline->nr_batches || pipeline->nr_tasks < window))
		ret = read_block(pipeline, err);
	return ret == -EAGAIN && pipeline->nr_batches ? 0 : ret;
}

static u64 next_time(const struct decode_task *task)
{
	return task->decoded_events.list.items[task->taken].time;
}

static int begin_batch(struct pipeline *pipeline, struct tracedec_error *err)
{
	pipeline->batch_end = (struct decoded_event){ .type = RECORD_END };
	for (struct decode_task *task = pipeline->first; task; task = task->next) {
		if (task->block) {
			pool_wait(pipeline->pool, &task->job);
			pipeline->batch_end.time =
				max(pipeline->batch_end.time, task->block->last_time);
		}
		if (task->status < 0)
			return fail(err, task->status, "%s", task->error.message);
		if (task->decoded_events.list.count &&
		    !array_push(&pipeline->heap,
				((struct merge_run){ next_time(task), task->order, task })))
			return fail_memory(err);
		pipeline->batch_size++;
		if (task->ends_batch)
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
		struct decode_task *task = pipeline->first;

		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the batch is in the list */
		pipeline->first = task->next;
		if (!pipeline->first)
			pipeline->last = &pipeline->first;
		pipeline->nr_tasks--;
		if (task->block)
			ret = source->ops->release(source, task->block, pipeline->side_band, err);
		task->block = NULL;
		task->next = pipeline->spare;
		pipeline->spare = task;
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
	struct decode_task *task;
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
	task = pipeline->heap.items[0].data;
	*decoded = &task->decoded_events.list.items[task->taken++];
	if (task->taken == task->decoded_events.list.count)
		merge_pop(&pipeline->heap);
	else
		merge_advance(&pipeline->heap, next_time(task));
	pipeline->current = task;
	return 1;
}

static const struct decoded_event *current_event(const struct pipeline *pipeline)
{
	return &pipeline->current->decoded_events.list.items[pipeline->current->taken - 1];
}

const void *pipeline_inspection(const struct pipeline *pipeline)
{
	const struct decoded_event *decoded = current_event(pipeline);

	return decoded->inspection_size ?
		       pipeline->current->decoded_events.inspections.data + decoded->inspection :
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
	for (struct decode_task *task = pipeline->first; task; task = task->next) {
		if (task->block)
			pool_wait(pipeline->pool, &task->job);
	}
}

void pipeline_each_resolver(struct pipeline *pipeline, void (*fn)(struct resolver *resolver))
{
	pipeline_pause(pipeline);
	for (unsigned int i = 0; i < pipeline->shared->opts.jobs; i++)
		fn(&pipeline->workers[i].resolver);
}

static void mark_tasks_reachable(const struct decode_task *task)
{
	for (; task; task = task->next) {
		array_for_each(decoded, &task->decoded_events.list) {
			mark_thread(decoded->thread);
			mark_stack(decoded->stack);
			mark_region(decoded->region);
			mark_module(decoded->missing);
			if (decoded->type == RECORD_SWITCH)
				mark_thread(decoded->next);
			else if (decoded->type == RECORD_WAKE)
				mark_waker(decoded->waker);
		}
	}
}

void pipeline_mark_reachable(struct pipeline *pipeline)
{
	pipeline_pause(pipeline);
	mark_tasks_reachable(pipeline->first);
	mark_tasks_reachable(pipeline->side);
}
