// SPDX-License-Identifier: GPL-2.0-only
/*
 * The public recorder, which writes to a file, to a flight ring and then to a file, or to rotated files.
 */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/opts.h"
#include "base/background_job.h"
#include "trace/output_file.h"
#include "capture/recorder.h"
#include "capture/rotation.h"
#include "trace/live/flight.h"

/* Deltas start afresh in each batch, and a crash may cost no more than the last second. */
#define FILE_BATCH_NS (800 * NSEC_PER_MSEC)
/* The ring drops a whole batch at a time. */
#define FLIGHT_BATCH_NS (250 * NSEC_PER_MSEC)
#define MIN_ROTATE_NS (100 * NSEC_PER_MSEC)

/* A numbered snapshot, which a background job writes while the recording goes on. */
struct snapshot_job {
	struct background_job job;
	struct flight_snapshot *snapshot;
	unsigned int number;
	char path[PATH_MAX + 16];
	struct tracedec_error err;
};

struct tracedec_recorder {
	struct recorder *engine;
	struct recorder_output output;
	struct output_file file;
	struct flight *flight;
	struct rotation *rotation; /* with it, @file is not used */
	u64 rotate_ns;
	u64 rotate_at;
	struct snapshot_job job;
	void (*notify)(const char *code, const char *message, void *arg);
	void *notify_arg;
	bool ran;
};

static void notify(const struct tracedec_recorder *recorder, const char *message)
{
	if (recorder->notify)
		recorder->notify("snapshot", message, recorder->notify_arg);
}

static void notify_written(const struct tracedec_recorder *recorder, const char *path,
			   const struct flight_snapshot *snapshot)
{
	struct tracedec_error text;

	error_describe(&text, 0, "wrote the newest %" PRIu64 " samples to %s",
		       flight_snapshot_samples(snapshot), path);
	notify(recorder, text.message);
}

/* The file gets its name when it is whole, so whoever waits for it may open it at once. */
static void write_snapshot(struct background_job *background)
{
	struct snapshot_job *job = container_of(background, struct snapshot_job, job);
	struct output_file file;
	int ret = output_file_open(&file, job->path, &job->err);

	ret = ret ?: flight_snapshot_write(job->snapshot, &file.sink, &job->err);
	output_file_finish(&file, ret, &job->err);
}

static void finish_snapshot(struct tracedec_recorder *recorder)
{
	struct snapshot_job *job = &recorder->job;

	if (!job->snapshot)
		return;
	background_job_wait(&job->job);
	if (job->err.code)
		notify(recorder, job->err.message);
	else
		notify_written(recorder, job->path, job->snapshot);
	flight_snapshot_free(job->snapshot);
	*job = (struct snapshot_job){ .number = job->number };
}

static void start_snapshot(struct tracedec_recorder *recorder)
{
	const char *base = recorder->file.path;
	struct snapshot_job *job = &recorder->job;
	struct tracedec_error err;

	if (!recorder->flight) {
		notify(recorder,
		       "there is no snapshot to write without --keep; the trace has it all");
		return;
	}
	if (flight_snapshot(recorder->flight, &job->snapshot, &err)) {
		notify(recorder, err.message);
		return;
	}
	if (!strcmp(base, "-"))
		base = "trace.tdc";
	do
		snprintf(job->path, sizeof(job->path), "%s.%u", base, ++job->number);
	while (!access(job->path, F_OK));
	background_job_start(&job->job, "snapshot", write_snapshot);
}

/* A batch ends where a file does. The files keep to their times, even if one has to end late. */
static void plan_rotation(struct tracedec_recorder *recorder, u64 time)
{
	while (recorder->rotate_at <= time)
		recorder->rotate_at = add_capped(recorder->rotate_at, recorder->rotate_ns);
	recorder->output.batch_ns = min(recorder->rotate_at - time, FILE_BATCH_NS);
}

static int rotate_if_due(struct tracedec_recorder *recorder, u64 time, struct tracedec_error *err)
{
	int ret = 0;

	if (time >= recorder->rotate_at) {
		recorder->output.batch_ns = MIN_ROTATE_NS;
		ret = recorder_restart_assets(recorder->engine, err);
		if (ret <= 0)
			return ret;
		ret = rotation_next_file(recorder->rotation, time, err);
	}
	plan_rotation(recorder, time);
	return ret;
}

static int batch_ended(struct recorder_output *output, u64 time, bool flush_requested,
		       struct tracedec_error *err)
{
	struct tracedec_recorder *recorder = container_of(output, struct tracedec_recorder, output);

	if (flush_requested || !background_job_is_busy(&recorder->job.job))
		finish_snapshot(recorder);
	if (flush_requested)
		start_snapshot(recorder);
	return recorder->rotation ? rotate_if_due(recorder, time, err) : 0;
}

static int open_output(struct tracedec_recorder *recorder, const char *path,
		       const struct tracedec_record_opts *opts, struct tracedec_error *err)
{
	int ret;

	recorder->output = (struct recorder_output){
		.sink = &recorder->file.sink,
		.batch_ns = opts->keep ? FLIGHT_BATCH_NS : FILE_BATCH_NS,
		.batch_ended = batch_ended,
	};
	if (opts->max_files && !opts->rotate_ns)
		return fail(err, -EINVAL,
			    "--max-files limits the files of --rotate; give that too");
	if (opts->rotate_ns && opts->keep)
		return fail(
			err, -EINVAL,
			"--keep holds the trace in memory, and --rotate writes all of it; give one of them");
	if (opts->rotate_ns && opts->rotate_ns < MIN_ROTATE_NS)
		return fail(err, -EINVAL, "--rotate takes at least 100ms");
	recorder->rotate_ns = opts->rotate_ns;
	if (opts->rotate_ns)
		ret = rotation_new(path, opts->max_files, &recorder->rotation, err);
	else
		ret = output_file_open(&recorder->file, path, err);
	if (!ret && opts->keep)
		ret = flight_new(opts->keep, 0, &recorder->flight, err);
	if (recorder->rotation)
		recorder->output.sink = rotation_sink(recorder->rotation);
	if (recorder->flight)
		recorder->output.sink = flight_sink(recorder->flight);
	return ret;
}

static int start_output(struct tracedec_recorder *recorder, struct tracedec_error *err)
{
	if (!recorder->rotation)
		return recorder->flight ? 0 : output_file_place(&recorder->file, err);
	recorder->rotate_at = recorder_start_time(recorder->engine);
	plan_rotation(recorder, recorder->rotate_at);
	return rotation_start(recorder->rotation, err);
}

static int write_flight(struct tracedec_recorder *recorder, struct tracedec_error *err)
{
	struct flight_snapshot *snapshot;
	int ret = flight_snapshot(recorder->flight, &snapshot, err);

	if (ret)
		return ret;
	ret = flight_snapshot_write(snapshot, &recorder->file.sink, err);
	if (!ret)
		ret = output_file_place(&recorder->file, err);
	if (!ret)
		notify_written(recorder, recorder->file.path, snapshot);
	flight_snapshot_free(snapshot);
	return ret;
}

int tracedec_recorder_open(const char *path, const struct tracedec_record_opts *opts,
			   struct tracedec_recorder **recorder, struct tracedec_error *err)
{
	struct tracedec_record_opts ours;
	struct tracedec_recorder *self;
	int ret = opts_copy(&ours, opts, err);

	if (ret)
		return ret;
	self = calloc(1, sizeof(*self));
	if (!self)
		return fail_memory(err);
	ret = open_output(self, path, &ours, err);
	if (!ret)
		ret = recorder_new(&ours, !strcmp(path, "-"), &self->engine, err);
	if (ret) {
		tracedec_recorder_close(self);
		return ret;
	}
	self->notify = ours.notify;
	self->notify_arg = ours.notify_arg;
	*recorder = self;
	return 0;
}

int tracedec_recorder_run(struct tracedec_recorder *recorder, struct tracedec_error *err)
{
	int ret;

	if (recorder->ran)
		return fail(err, -EINVAL, "this recorder has run already; open another");
	recorder->ran = true;
	ret = recorder_start(recorder->engine, err);
	ret = ret ?: start_output(recorder, err);
	if (ret)
		return ret;
	ret = recorder_run(recorder->engine, &recorder->output, err);
	finish_snapshot(recorder);
	/* Even after a failure, what the ring holds is worth having. */
	if (recorder->flight && ret)
		write_flight(recorder, NULL);
	else if (recorder->flight)
		ret = write_flight(recorder, err);
	if (recorder->rotation)
		return ret ?: rotation_finish(recorder->rotation, err);
	return ret ?: output_file_close(&recorder->file, err);
}

void tracedec_recorder_stop(struct tracedec_recorder *recorder)
{
	recorder_stop(recorder->engine);
}

void tracedec_recorder_snapshot(struct tracedec_recorder *recorder)
{
	recorder_request_flush(recorder->engine);
}

const struct tracedec_record_summary *tracedec_recorder_summary(struct tracedec_recorder *recorder)
{
	struct tracedec_record_summary *summary = recorder_summary(recorder->engine);

	summary->bytes =
		recorder->rotation ? rotation_size(recorder->rotation) : recorder->file.size;
	return summary;
}

int tracedec_recorder_cache_binaries(struct tracedec_recorder *recorder, struct tracedec_error *err)
{
	return recorder_cache_binaries(recorder->engine, err);
}

void tracedec_recorder_close(struct tracedec_recorder *recorder)
{
	if (!recorder)
		return;
	recorder_free(recorder->engine);
	output_file_close(&recorder->file, NULL);
	rotation_free(recorder->rotation);
	flight_free(recorder->flight);
	free(recorder);
}
