/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The recorder: it drains a back end and the side band periodically, and writes the chunks of a trace.
 *
 * It keeps no backlog. While the sink blocks the rings fill, and what finds no room there is counted.
 */
#ifndef CAPTURE_RECORDER_H
#define CAPTURE_RECORDER_H

#include <tracedec/record.h>

#include "trace/tdc/writer.h"

struct held_files;
struct recorder;

/*
 * Opens the back end and attaches to the targets; a command is forked, but held before its exec.
 * @opts has been through opts_copy(), and need not outlive the call; its @keep is not looked at.
 * With @quiet_stdout a command's standard output goes to standard error.
 */
int recorder_new(const struct tracedec_record_opts *opts, bool quiet_stdout,
		 struct recorder **result, struct tracedec_error *err);

/* Before recorder_start(), for a decoder in this process: no binary is copied into the trace. */
void recorder_hold_files(struct recorder *recorder, struct held_files *files);

/*
 * Starts the capture, and the command. The targets are being recorded when it returns, and nothing
 * has been written, so recorder_run() must follow soon, on any thread.
 */
int recorder_start(struct recorder *recorder, struct tracedec_error *err);

/**
 * struct recorder_output - where a trace goes
 * @sink: takes the chunks. If it fails, the recording ends with its error.
 * @batch_ns: a batch ends this often, even if it is empty
 * @drain_ns: the rings may wait this long for a drain, if that is longer than usual
 * @batch_ended: NULL, or called after each batch but the last; @flush_requested says whether
 *	recorder_request_flush() ended that batch. If it fails, the recording ends.
 */
struct recorder_output {
	struct chunk_sink *sink;
	u64 batch_ns;
	u64 drain_ns;
	int (*batch_ended)(struct recorder_output *output, u64 time, bool flush_requested,
			   struct tracedec_error *err);
};

/* Records until the targets end, time is up or recorder_stop(), and then finishes the trace. */
int recorder_run(struct recorder *recorder, struct recorder_output *output,
		 struct tracedec_error *err);

/* For @batch_ended. As assets_restart(). */
int recorder_restart_assets(struct recorder *recorder, struct tracedec_error *err);

u64 recorder_start_time(const struct recorder *recorder);

/* These two are async-signal-safe, and for any thread. */
void recorder_stop(struct recorder *recorder);
void recorder_request_flush(struct recorder *recorder);

/* Not while recorder_run() is under way. The size of the trace is left to the sink's owner. */
struct tracedec_record_summary *recorder_summary(struct recorder *recorder);

/* After recorder_run(). */
int recorder_cache_binaries(struct recorder *recorder, struct tracedec_error *err);

void recorder_free(struct recorder *recorder);

#endif
