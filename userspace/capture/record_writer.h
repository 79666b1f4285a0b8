/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writes the queued records to the trace in time order, and drops those of other processes. Before
 * each record it writes what the record needs: its process, and its assets.
 */
#ifndef CAPTURE_RECORD_WRITER_H
#define CAPTURE_RECORD_WRITER_H

#include "capture/assets/assets.h"
#include "capture/runtimes/runtimes.h"
#include "capture/targets/lost_exits.h"
#include "capture/targets/targets.h"
#include "capture/watchdog/supervisor.h"
#include "perf/setuid_exec.h"

/**
 * struct record_writer - the recorder owns all that it points to, but @assets and @runtimes
 * @targets: the processes
 * @watchdog: gets each event
 * @supervisor: warns the user
 * @writer: set while the recorder runs
 * @held_files: of a live session, or NULL
 * @assets: set by record_writer_prepare()
 * @runtimes: likewise
 * @sink: passes records from @assets and @runtimes to @writer
 * @summary: takes the counts of events
 * @start: of the trace
 * @written: the time up to which all records have gone to the writer
 * @execs: finds the processes that lose their counters, if those belong to tasks
 * @lost_exits: finds the threads that have ended without a record
 * @before_exec: the command is still our own stub
 */
struct record_writer {
	struct targets *targets;
	struct watchdog *watchdog;
	const struct supervisor *supervisor;
	struct writer *writer;
	struct held_files *held_files;
	struct assets *assets;
	struct runtimes *runtimes;
	struct record_sink sink;
	struct tracedec_record_summary *summary;
	u64 start;
	u64 written;
	struct setuid_exec_watch execs;
	struct lost_exits lost_exits;
	bool before_exec;
};

/* Does the slow work for the processes in @queue, before the rings start to fill. */
int record_writer_prepare(struct record_writer *record_writer, const struct record_queue *queue,
			  struct tracedec_error *err);
void record_writer_free(struct record_writer *record_writer);

/* Writes the first record of the trace. */
int record_writer_begin(struct record_writer *record_writer, const struct host_record *host,
			struct tracedec_error *err);

/* Writes the records, and clears the queue. */
int record_writer_write(struct record_writer *record_writer, struct record_queue *queue,
			struct tracedec_error *err);

/* Returns 1, or 0 if the batch had better go on until its assets are read; never with @wait. */
int record_writer_end_batch(struct record_writer *record_writer, bool wait,
			    struct tracedec_error *err);

/* Waits for all assets, and ends the trace. */
int record_writer_finish(struct record_writer *record_writer, struct tracedec_error *err);

#endif
