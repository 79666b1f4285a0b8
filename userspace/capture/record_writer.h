/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The scribe puts a round into the trace. It orders the records, drops those that are not the
 * targets', and has each described first: its process by the targets, the rest by the assets.
 */
#ifndef CAPTURE_RECORD_WRITER_H
#define CAPTURE_RECORD_WRITER_H

#include "capture/assets/assets.h"
#include "capture/targets/targets.h"
#include "capture/watchdog/watchdog.h"

/**
 * struct scribe - the recorder owns all that it points to, but @assets
 * @targets: the processes
 * @watchdog: is shown each event
 * @writer: while the recorder runs
 * @assets: from scribe_prepare() on
 * @sink: passes records from @assets to @writer
 * @summary: takes the counts of events
 * @start: of the trace
 * @written: the time up to which all has gone to the writer
 * @before_exec: the command is still our own stub
 */
struct scribe {
	struct targets *targets;
	struct watchdog *watchdog;
	struct writer *writer;
	struct assets *assets;
	struct record_sink sink;
	struct tracedec_record_summary *summary;
	u64 start;
	u64 written;
	bool before_exec;
};

/* Does the slow work for the processes in @round, before the rings start to fill. */
int scribe_prepare(struct scribe *scribe, const struct round *round, struct tracedec_error *err);
void scribe_free(struct scribe *scribe);

/* Writes the first record of the trace. */
int scribe_begin(struct scribe *scribe, const struct host_record *host, struct tracedec_error *err);

/* Writes the records, and clears the round. */
int scribe_write(struct scribe *scribe, struct round *round, struct tracedec_error *err);

/* Returns 1, or 0 if the batch had better go on until its assets are read; never with @wait. */
int scribe_end_batch(struct scribe *scribe, bool wait, struct tracedec_error *err);

/* Waits for all assets, and ends the trace. */
int scribe_finish(struct scribe *scribe, struct tracedec_error *err);

#endif
