// SPDX-License-Identifier: GPL-2.0-only
/* A session over a capture. The recorder runs on its own thread, and queues chunks for decoding. */
#include <inttypes.h>
#include <tracedec/live.h>

#include "base/clock.h"
#include "base/opts.h"
#include "capture/recorder.h"
#include "session/live_save.h"
#include "session/retention.h"
#include "trace/live/chunk_queue.h"
#include "trace/live/flight.h"

#define DEFAULT_RETAIN_NS (10 * NSEC_PER_SEC)
#define MIN_RETAIN_NS (100 * NSEC_PER_MSEC)
#define DEFAULT_RETAIN_BYTES (32 * MIB)
#define MIN_RETAIN_BYTES FLIGHT_MIN_SIZE

/* An event waits for the end of its batch, so this bounds its latency. */
#define BATCH_NS (25 * NSEC_PER_MSEC)
#define MAX_BATCH_NS (10 * NSEC_PER_SEC)
#define DRAINS_PER_BATCH 4 /* at least */

#define MIN_HEALTH_NS (5 * NSEC_PER_SEC)
#define QUEUE_BYTES (8 * MIB)

struct live {
	struct retention retention;
	struct tracedec_live_usage usage;
	struct source *queue;
	struct flight *flight; /* or NULL */
	struct held_files *files;
	struct recorder *recorder;
	u64 batch_ns;
	bool iterated; /* the caller reads events, so those that expire unread count as lost */
	u64 enforced; /* the time of the trace at the last retention_enforce() */

	/* The recorder's thread owns these members until it is joined. */
	pthread_t thread;
	bool running;
	struct chunk_sink sink;
	int status;
	struct tracedec_error error;
};

static int put_chunk(struct chunk_sink *sink, const void *data, size_t size,
		     struct tracedec_error *err)
{
	struct live *live = container_of(sink, struct live, sink);
	struct chunk_sink *kept = live->flight ? flight_sink(live->flight) : NULL;
	struct chunk_sink *queued = chunk_queue_sink(live->queue);
	int ret = kept ? kept->put(kept, data, size, err) : 0;

	return ret ?: queued->put(queued, data, size, err);
}

static void *run_recorder(void *arg)
{
	struct live *live = arg;
	struct recorder_output output = { .sink = &live->sink,
					  .batch_ns = live->batch_ns,
					  .drain_ns = live->batch_ns / DRAINS_PER_BATCH };

	live->status = recorder_run(live->recorder, &output, &live->error);
	chunk_queue_close(live->queue);
	return NULL;
}

static void join(struct live *live)
{
	if (live->running)
		pthread_join(live->thread, NULL);
	live->running = false;
}

static int count_unread(struct tracedec_session *session, u64 *count, enum loss_cause cause)
{
	const struct live *live = session->private;
	const struct record loss = {
		.type = RECORD_LOSS,
		.cpu = ID_UNKNOWN,
		.time = session->accounting.status.end_ns,
		.loss = { .cause = cause, .count = live->iterated ? *count : 0 },
	};

	*count = 0;
	return accounting_side_band(&session->accounting, &loss);
}

static void expire_rest(struct tracedec_session *session, u64 now)
{
	struct accounting *accounting = &session->accounting;
	const struct live *live = session->private;
	u64 needed = now - min(now, EXIT_GRACE_NS);

	held_files_expire(live->files,
			  live->flight ? min(needed, flight_start(live->flight)) : needed);
	accounting_expire_health(accounting);
	/* The clock may have been set, or the machine suspended. */
	accounting->realtime_at_zero = clock_realtime_at(0);
	accounting->status.realtime_ns =
		accounting_realtime(accounting, accounting->status.start_ns);
}

/* Decodes a little into the window. Returns as session_step() does. */
static int advance(struct tracedec_session *session, struct tracedec_error *err)
{
	struct live *live = session->private;
	struct event_window *window = &live->retention.window;
	u64 now = session->accounting.status.end_ns;
	int ret;

	if (now - live->enforced >= BATCH_NS) {
		live->enforced = now;
		retention_enforce(&live->retention, session);
		expire_rest(session, now);
		if (count_unread(session, &window->unread_samples, LOSS_UNREAD_SAMPLES) ||
		    count_unread(session, &window->unread_spans, LOSS_UNREAD_SCHED))
			return fail_memory(err);
	}
	ret = session_step(session, err);
	array_for_each(event, &session->accounting.events) {
		if (event_window_add(window, event))
			return fail_memory(err);
	}
	if (ret)
		return ret;
	join(live);
	return live->status ? fail(err, live->status, "%s", live->error.message) : 0;
}

static int live_next(struct tracedec_session *session, u64 deadline,
		     const struct tracedec_event **event, struct tracedec_error *err)
{
	struct live *live = session->private;

	live->iterated = true;
	while (!(*event = event_window_read(&live->retention.window))) {
		int ret;

		if (session->accounting.status.end_ns >= deadline && !session->ended)
			return -EAGAIN;
		ret = advance(session, err);
		if (ret <= 0)
			return ret;
	}
	return 1;
}

/* Returns as tracedec_live_update() does. It stops at the time of the call, so it always ends. */
static int catch_up(struct tracedec_session *session, struct tracedec_error *err)
{
	u64 called = clock_now();
	int ret;

	do {
		ret = advance(session, err);
	} while (ret > 0 && (session->accounting.status.end_ns < called || session->ended));
	return ret == -EAGAIN ? 1 : ret;
}

static int live_accumulate(struct tracedec_session *session, u64 start,
			   struct accumulator *accumulator, struct tracedec_error *err)
{
	const struct live *live = session->private;

	return event_window_accumulate(&live->retention.window, start, accumulator, err);
}

static void live_free(struct tracedec_session *session)
{
	struct live *live = session->private;

	if (live->running) {
		recorder_stop(live->recorder);
		chunk_queue_abandon(live->queue);
	}
	join(live);
	recorder_free(live->recorder);
	held_files_free(live->files);
	flight_free(live->flight);
	if (live->queue)
		live->queue->ops->free(live->queue);
	event_window_free(&live->retention.window);
	free(live);
}

static const struct session_ops live_ops = {
	.next = live_next,
	.accumulate = live_accumulate,
	.catch_up = catch_up,
	.free = live_free,
};

static int set_retention(struct tracedec_session *session, const struct tracedec_live_opts *given,
			 struct tracedec_error *err)
{
	struct live *live = session->private;
	struct retention *retention = &live->retention;
	struct tracedec_live_opts opts;
	unsigned int shares;
	int ret = opts_copy(&opts, given, err);

	if (ret)
		return ret;
	if (opts.flags & ~(u64)TRACEDEC_LIVE_SAVE)
		return fail(err, -EINVAL, "a flag needs a newer libtracedec than this one");
	shares = opts.flags & TRACEDEC_LIVE_SAVE && !opts.save_bytes ? 2 : 1;
	retention->span_ns = opts.retain_ns ?: DEFAULT_RETAIN_NS;
	retention->budget = (opts.retain_bytes ?: DEFAULT_RETAIN_BYTES) / shares;
	live->batch_ns = min(max(opts.latency_ns, BATCH_NS), MAX_BATCH_NS);
	retention->batch_ns = live->batch_ns;
	session->accounting.health.by_interval = true;
	session->accounting.health_ns = max(opts.health_ns ?: retention->span_ns, MIN_HEALTH_NS);
	if (retention->span_ns < MIN_RETAIN_NS)
		return fail(err, -EINVAL,
			    "a retention of %.3g ms is too short to work; the minimum is %" PRIu64
			    " ms",
			    (double)retention->span_ns / NSEC_PER_MSEC,
			    MIN_RETAIN_NS / NSEC_PER_MSEC);
	if (retention->budget < MIN_RETAIN_BYTES)
		return fail(err, -EINVAL,
			    "a retention of %" PRIu64
			    " bytes is too small to work; the minimum is %zu MiB",
			    opts.retain_bytes, MIN_RETAIN_BYTES * shares / MIB);
	if (opts.flags & TRACEDEC_LIVE_SAVE && opts.save_bytes)
		return flight_new(opts.save_bytes, 0, &live->flight, err);
	if (opts.flags & TRACEDEC_LIVE_SAVE)
		return flight_new(retention->budget, retention->span_ns, &live->flight, err);
	return 0;
}

static int start(struct tracedec_session *session, const struct tracedec_record_opts *given,
		 const struct tracedec_live_opts *retain, struct tracedec_error *err)
{
	struct live *live = calloc(1, sizeof(*live));
	struct tracedec_record_opts opts;
	int ret;

	if (!live)
		return fail_memory(err);
	session->private = live;
	live->sink.put = put_chunk;
	ret = opts_copy(&opts, given, err) ?: set_retention(session, retain, err);
	if (ret)
		return ret;
	live->files = held_files_new();
	if (!live->files)
		return fail_memory(err);
	image_store_use_held_files(session->images, live->files);
	live->queue = chunk_queue_new(QUEUE_BYTES);
	if (!live->queue)
		return fail_errno(err, "cannot make the queue of a live session: %m");
	ret = session_attach(session, live->queue, err);
	ret = ret ?: recorder_new(&opts, false, &live->recorder, err);
	if (ret)
		return ret;
	recorder_hold_files(live->recorder, live->files);
	ret = recorder_start(live->recorder, err);
	if (ret)
		return ret;
	ret = pool_spawn(&live->thread, "tracedec-record", run_recorder, live);
	live->running = !ret;
	return ret ? fail(err, ret, "cannot start the recorder's thread: %m") : 0;
}

int tracedec_live_open(const struct tracedec_record_opts *record,
		       const struct tracedec_open_opts *decode,
		       const struct tracedec_live_opts *retain, struct tracedec_session **session,
		       struct tracedec_error *err)
{
	struct tracedec_session *opened;
	struct tracedec_open_opts opts;
	int ret = opts_copy(&opts, decode, err);

	opts.jobs = opts.jobs ?: 1;
	ret = ret ?: session_new(&live_ops, &opts, &opened, err);
	if (ret)
		return ret;
	ret = start(opened, record, retain, err);
	if (ret) {
		tracedec_close(opened);
		return ret;
	}
	*session = opened;
	return 0;
}

static struct live *live_of(const struct tracedec_session *session)
{
	return session->ops == &live_ops ? session->private : NULL;
}

int tracedec_live_fd(struct tracedec_session *session)
{
	return live_of(session) ? chunk_queue_fd(live_of(session)->queue) : -EINVAL;
}

int tracedec_live_update(struct tracedec_session *session, struct tracedec_error *err)
{
	return live_of(session) ? catch_up(session, err) :
				  fail(err, -EINVAL, "the session is not live");
}

void tracedec_live_stop(struct tracedec_session *session)
{
	if (live_of(session))
		recorder_stop(live_of(session)->recorder);
}

int tracedec_live_save(struct tracedec_session *session, const char *path,
		       struct tracedec_error *err)
{
	const struct live *live = live_of(session);

	if (!live || !live->flight)
		return fail(
			err, -EINVAL,
			"cannot save %s: the session keeps no records; open it with TRACEDEC_LIVE_SAVE",
			path);
	return live_save(live->flight, live->files, path, err);
}

int tracedec_live_status(struct tracedec_session *session, uint64_t start_ns, uint64_t end_ns,
			 const struct tracedec_status **status, struct tracedec_error *err)
{
	struct accounting *accounting = &session->accounting;

	if (!live_of(session))
		return fail(err, -EINVAL, "the session is not live");
	/* The first interval has what was noted at the very start. */
	if (start_ns <= accounting->status.start_ns)
		start_ns = 0;
	if (accounting_status_of_range(accounting, start_ns, end_ns ?: UINT64_MAX))
		return fail_memory(err);
	*status = &accounting->status;
	return 0;
}

const struct tracedec_live_usage *tracedec_live_usage(struct tracedec_session *session)
{
	struct live *live = live_of(session);
	const struct event_window *window;
	struct intern_stats stats;

	if (!live)
		return NULL;
	window = &live->retention.window;
	pipeline_pause(session->pipeline);
	intern_stats(session->shared.interned, &stats);
	live->usage = (struct tracedec_live_usage){
		.bytes = window->bytes + stats.bytes +
			 (live->flight ? flight_size(live->flight) : 0),
		.events = window->end - window->first,
		.interned = stats.count,
		.threads = session->accounting.thread_states.threads.count,
		.mappings = process_table_count(session->shared.process_table),
		.images = image_store_count(session->images),
		.jit_names = jit_names_count(session->shared.jit),
	};
	return &live->usage;
}

const struct tracedec_record_summary *tracedec_live_summary(struct tracedec_session *session)
{
	const struct live *live = live_of(session);

	return live && !live->running ? recorder_summary(live->recorder) : NULL;
}
