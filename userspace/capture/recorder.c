// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pool.h"
#include "capture/targets/command.h"
#include "capture/host.h"
#include "capture/recorder.h"
#include "capture/record_writer.h"
#include "capture/backend/side_band.h"
#include "capture/targets/blocked_at_start.h"
#include "capture/watchdog/supervisor.h"

#define DRAIN_INTERVAL_NS (50 * NSEC_PER_MSEC)
#define OVERDUE_DRAIN_NS (5 * NSEC_PER_MSEC) /* while the end of a batch waits for its assets */
#define PRUNE_NS (5 * NSEC_PER_SEC)

/* After this many new mappings a process is checked for dead ones: when pruning, and at once. */
#define MANY_MAPS 64
#define VERY_MANY_MAPS 2048

/*
 * A record is stamped before it is committed, so a drain leaves the newest ones to the next. One
 * that is later still, since its CPU stalled, is moved up to the previous drain's limit. That keeps cause
 * before effect: what follows from a record happens after its commit.
 */
#define COMMIT_NS (200 * NSEC_PER_USEC)

#define CPUS_PER_SHARD 8
#define MAX_SHARDS 16U
#define PRIORITY_BOOST 10

/**
 * struct recorder - a recording
 * @capture: the kernel's side
 * @targets: the processes
 * @command: the child, if there is one
 * @supervisor: watches over its health
 * @queue: what has been drained and not yet written
 * @record_writer: writes it
 * @summary: the counts so far
 * @event_names: behind the summary's
 * @host: the first record
 * @wakeup_fd: an eventfd that ends the wait for the next drain
 * @stopped: set by recorder_stop()
 * @flush_requested: set by recorder_request_flush()
 * @batch_flush_requested: that was before the latest drain, and the batch has yet to end
 * @duration_ns: the longest that it may last, or 0
 * @start: when sampling began
 * @pruned: when dead targets were last forgotten
 * @flushed: when the last batch ended
 */
struct recorder {
	struct capture capture;
	struct targets targets;
	struct command command;
	struct supervisor supervisor;
	struct record_queue queue;
	struct record_writer record_writer;
	struct tracedec_record_summary summary;
	char event_names[1024];
	struct host_record host;
	int wakeup_fd;
	bool stopped;
	bool flush_requested;
	bool batch_flush_requested;
	u64 duration_ns;
	u64 start;
	u64 pruned;
	u64 flushed;
};

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	command_end(&recorder->command);
	watchdog_free(recorder->supervisor.watchdog);
	record_writer_free(&recorder->record_writer);
	targets_free(&recorder->targets);
	capture_close(&recorder->capture);
	record_queue_free(&recorder->queue);
	if (recorder->wakeup_fd >= 0)
		close(recorder->wakeup_fd);
	free(recorder);
}

static int prepare(struct recorder *recorder, const struct tracedec_record_opts *opts,
		   bool quiet_stdout, struct tracedec_error *err)
{
	struct capture *capture = &recorder->capture;
	int ret;

	recorder->wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (recorder->wakeup_fd < 0)
		return fail_errno(err, "cannot make an eventfd: %m");
	ret = capture_configure(capture, opts, err);
	/* Before the rings exist, which the child would otherwise share. */
	if (!ret && opts->command)
		ret = command_fork(&recorder->command, opts->command, quiet_stdout, NULL, err);
	if (!ret && opts->command)
		ret = command_watch(&recorder->command, err);
	if (!ret)
		ret = capture_open(capture, opts, err);
	if (ret)
		return ret;
	if (!capture_add_counter_records(capture, &recorder->queue))
		return fail_memory(err);
	ret = targets_attach(&recorder->targets, capture, opts, recorder->command.pid,
			     &recorder->queue, err);
	/* Attaching decides whether the counters belong to tasks. */
	if (!ret && !host_describe(&recorder->host, capture, opts->command, &recorder->queue.arena))
		return fail_memory(err);
	return ret;
}

int recorder_new(const struct tracedec_record_opts *opts, bool quiet_stdout,
		 struct recorder **result, struct tracedec_error *err)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	int ret;

	if (!recorder)
		return fail_memory(err);
	recorder->record_writer = (struct record_writer){ .targets = &recorder->targets,
							  .supervisor = &recorder->supervisor,
							  .summary = &recorder->summary };
	recorder->supervisor = (struct supervisor){
		.capture = &recorder->capture,
		.targets = &recorder->targets,
		.queue = &recorder->queue,
		.notify = opts->notify,
		.notify_arg = opts->notify_arg,
	};
	recorder->duration_ns = opts->duration_ns;
	recorder->summary.command_status = -1;
	ret = prepare(recorder, opts, quiet_stdout, err);
	if (ret) {
		recorder_free(recorder);
		return ret;
	}
	*result = recorder;
	return 0;
}

static int drain(struct recorder *recorder, u64 limit, struct tracedec_error *err)
{
	int ret;

	recorder->queue.limit = max(limit, recorder->record_writer.written);
	if (!targets_queue_unmapped(&recorder->targets, &recorder->queue))
		return fail_memory(err);
	ret = capture_drain(&recorder->capture, &recorder->queue, err);
	return ret ?: side_band_drain(&recorder->capture.side_band, &recorder->queue, err);
}

static int describe_waits(struct recorder *recorder, struct tracedec_error *err)
{
	const struct capture_config *config = &recorder->capture.config;
	size_t scanned;
	int ret;

	if (!blocked_at_start_describe(&recorder->queue, recorder->start,
				       config->wait_stacks ? config->stack_size : 0))
		return fail_memory(err);
	scanned = recorder->queue.records.count;
	ret = drain(recorder, clock_now(), err);
	if (!ret && !blocked_at_start_drop_stale(&recorder->queue, scanned))
		return fail_memory(err);
	return ret;
}

void recorder_hold_files(struct recorder *recorder, struct held_files *files)
{
	recorder->record_writer.held_files = files;
}

int recorder_restart_assets(struct recorder *recorder, struct tracedec_error *err)
{
	return assets_restart(recorder->record_writer.assets, recorder->flushed, err);
}

int recorder_start(struct recorder *recorder, struct tracedec_error *err)
{
	struct capture *capture = &recorder->capture;
	int ret;

	ret = record_writer_prepare(&recorder->record_writer, &recorder->queue, err);
	if (ret)
		return ret;
	recorder->supervisor.watchdog = watchdog_new(capture, clock_now());
	if (!recorder->supervisor.watchdog)
		return fail_memory(err);
	recorder->record_writer.watchdog = recorder->supervisor.watchdog;
	ret = capture_start(capture, err);
	if (ret)
		return ret;
	recorder->host.realtime = clock_read(CLOCK_REALTIME);
	recorder->host.recording = recorder->host.realtime;
	recorder->start = clock_now();
	recorder->record_writer.written = recorder->pruned = recorder->flushed = recorder->start;
	recorder->supervisor.start = recorder->supervisor.checked = recorder->start;

	if (capture->config.sched && !capture->config.on_exec)
		ret = describe_waits(recorder, err);
	if (ret || !recorder->command.pid)
		return ret;
	command_release(&recorder->command);
	return command_wait_exec(&recorder->command, err);
}

static int write_queue(struct recorder *recorder, struct tracedec_error *err)
{
	int ret = record_writer_write(&recorder->record_writer, &recorder->queue, err);

	capture_release(&recorder->capture);
	perf_rings_release(&recorder->capture.side_band);
	return ret;
}

static void take_flush_request(struct recorder *recorder)
{
	recorder->batch_flush_requested |=
		__atomic_exchange_n(&recorder->flush_requested, false, __ATOMIC_RELAXED);
}

static bool batch_is_due(const struct recorder *recorder, const struct recorder_output *output)
{
	return recorder->batch_flush_requested ||
	       recorder->record_writer.written - recorder->flushed >= output->batch_ns ||
	       writer_is_full(recorder->record_writer.writer);
}

static int end_batch(struct recorder *recorder, struct recorder_output *output, bool wait,
		     struct tracedec_error *err)
{
	int ret = record_writer_end_batch(&recorder->record_writer, wait, err);
	bool prune;

	if (ret <= 0)
		return ret;
	recorder->flushed = recorder->record_writer.written;
	prune = recorder->flushed - recorder->pruned >= PRUNE_NS;
	if (prune) {
		recorder->pruned = recorder->flushed;
		targets_prune(&recorder->targets);
	}
	if (!targets_find_unmapped(&recorder->targets, prune ? MANY_MAPS : VERY_MANY_MAPS))
		return fail_memory(err);
	ret = output->batch_ended ? output->batch_ended(output, recorder->flushed,
							recorder->batch_flush_requested, err) :
				    0;
	recorder->batch_flush_requested = false;
	return ret;
}

static u64 next_drain(const struct recorder *recorder, const struct recorder_output *output)
{
	u64 written = recorder->record_writer.written;
	u64 interval = min(runtimes_drain_interval(recorder->record_writer.runtimes),
			   max(output->drain_ns, DRAIN_INTERVAL_NS));

	interval = min(interval, uprobe_inheritance_drain_interval(&recorder->capture.inheritance));
	if (batch_is_due(recorder, output))
		return written + OVERDUE_DRAIN_NS;
	return min(written + interval, recorder->flushed + output->batch_ns) + COMMIT_NS;
}

/* Waits until @deadline, or until there is work. Returns false if the recording is over. */
static bool wait_for_drain(struct recorder *recorder, u64 deadline)
{
	struct pollfd fds[3 + TRACEDEC_MAX_EVENTS] = {
		{ .fd = recorder->wakeup_fd, .events = POLLIN },
		{ .fd = recorder->command.pid ? recorder->command.pidfd : -1, .events = POLLIN },
		{ .fd = recorder->capture.side_band.poll_fd, .events = POLLIN },
	};
	u64 now = clock_now(), end = UINT64_MAX, wait;
	size_t nr_fds = 3;
	eventfd_t count;

	for (size_t i = 0; i < capture_nr_events(&recorder->capture); i++)
		fds[nr_fds++] =
			(struct pollfd){ .fd = capture_backend_at(&recorder->capture, i)->poll_fd,
					 .events = POLLIN };
	if (recorder->duration_ns)
		end = add_capped(recorder->start, recorder->duration_ns);
	wait = min(deadline, end) > now ? min(deadline, end) - now : 0;
	ppoll(fds, nr_fds, &(struct timespec){ wait / NSEC_PER_SEC, wait % NSEC_PER_SEC }, NULL);
	if (fds[0].revents)
		eventfd_read(recorder->wakeup_fd, &count);
	return !__atomic_load_n(&recorder->stopped, __ATOMIC_RELAXED) && !fds[1].revents &&
	       clock_now() < end && (recorder->command.pid || !targets_ended(&recorder->targets));
}

static int drain_until_stopped(struct recorder *recorder, struct recorder_output *output,
			       struct tracedec_error *err)
{
	int ret = 0;

	/* The first comes at once, so that files are opened while their processes live. */
	for (u64 deadline = 0; !ret && wait_for_drain(recorder, deadline);) {
		take_flush_request(recorder);
		ret = drain(recorder, max(clock_now() - COMMIT_NS, recorder->queue.limit), err);
		if (!ret &&
		    recorder->queue.limit - recorder->supervisor.checked >= WATCHDOG_INTERVAL_NS)
			ret = supervisor_check(&recorder->supervisor, false, err);
		if (!ret)
			ret = write_queue(recorder, err);
		if (!ret && batch_is_due(recorder, output))
			ret = end_batch(recorder, output, false, err);
		deadline = next_drain(recorder, output);
	}
	return ret;
}

static int finish(struct recorder *recorder, struct recorder_output *output, u64 end,
		  struct tracedec_error *err)
{
	int ret = drain(recorder, end, err);

	/* The last check is to count what writing the last events finds. */
	if (!ret)
		ret = write_queue(recorder, err);
	if (!ret)
		ret = supervisor_check(&recorder->supervisor, true, err);
	if (!ret)
		ret = write_queue(recorder, err);
	take_flush_request(recorder);
	if (!ret && recorder->batch_flush_requested)
		ret = end_batch(recorder, output, true, err);
	if (ret)
		return ret;
	command_end(&recorder->command);
	return record_writer_finish(&recorder->record_writer, err);
}

static int record(struct recorder *recorder, struct recorder_output *output,
		  struct tracedec_error *err)
{
	int ret = record_writer_begin(&recorder->record_writer, &recorder->host, err);
	u64 end;

	if (!ret)
		ret = supervisor_report_limits(&recorder->supervisor, err);
	if (!ret)
		ret = drain_until_stopped(recorder, output, err);
	end = capture_stop(&recorder->capture);
	return ret ?: finish(recorder, output, end, err);
}

int recorder_run(struct recorder *recorder, struct recorder_output *output,
		 struct tracedec_error *err)
{
	unsigned int shards =
		min(ALIGN_UP(pool_cpus(), CPUS_PER_SHARD) / CPUS_PER_SHARD, MAX_SHARDS);
	/* This thread's alone. A recorder that waits behind its targets loses their samples. */
	int nice = getpriority(PRIO_PROCESS, 0), ret;

	setpriority(PRIO_PROCESS, 0, nice - PRIORITY_BOOST);
	recorder->record_writer.writer = writer_new(output->sink, shards);
	ret = recorder->record_writer.writer ? record(recorder, output, err) : fail_memory(err);
	writer_free(recorder->record_writer.writer);
	recorder->record_writer.writer = NULL;
	setpriority(PRIO_PROCESS, 0, nice);
	return ret;
}

static void wake_with_request(struct recorder *recorder, bool *request)
{
	int saved = errno;

	__atomic_store_n(request, true, __ATOMIC_RELAXED);
	eventfd_write(recorder->wakeup_fd, 1);
	errno = saved;
}

void recorder_stop(struct recorder *recorder)
{
	wake_with_request(recorder, &recorder->stopped);
}

void recorder_request_flush(struct recorder *recorder)
{
	wake_with_request(recorder, &recorder->flush_requested);
}

int recorder_cache_binaries(struct recorder *recorder, struct tracedec_error *err)
{
	struct assets *assets = recorder->record_writer.assets;

	return assets ? assets_cache_binaries(assets, err) : 0;
}

u64 recorder_start_time(const struct recorder *recorder)
{
	return recorder->start;
}

struct tracedec_record_summary *recorder_summary(struct recorder *recorder)
{
	struct tracedec_record_summary *summary = &recorder->summary;
	size_t used = 0;

	for (size_t i = 0;
	     i < capture_nr_events(&recorder->capture) && used < sizeof(recorder->event_names); i++)
		used += snprintf(recorder->event_names + used, sizeof(recorder->event_names) - used,
				 "%s%s", i ? ", " : "",
				 capture_event_at(&recorder->capture, i)->name);
	summary->backend = recorder->capture.backend->ops->name;
	summary->event = recorder->event_names;
	summary->lost = recorder->supervisor.samples_lost;
	summary->duration_ns = recorder->record_writer.written - recorder->start;
	if (*recorder->command.name)
		summary->command_status = recorder->command.status;
	return summary;
}
