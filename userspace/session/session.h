/* SPDX-License-Identifier: GPL-2.0-only */
/* The inside of a session: a source, the pipeline that decodes it, and the accounting stage. */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "base/progress.h"
#include "profile/accounting.h"
#include "profile/accumulator.h"
#include "session/inspect.h"
#include "session/pipeline.h"
#include "trace/input.h"

#define MAX_JOBS 1024

/* A thread keeps running for a while after its exit record, so its state is kept for this long. */
#define EXIT_GRACE_NS (2 * NSEC_PER_SEC)

/* The operations in which a file and a live capture differ. */
struct session_ops {
	/*
	 * Works as tracedec_next() does, but delivers every span and the samples of idle CPUs too.
	 * A live session returns -EAGAIN rather than decode past @deadline.
	 */
	int (*next)(struct tracedec_session *session, u64 deadline,
		    const struct tracedec_event **event, struct tracedec_error *err);

	/* Adds a file's remaining events, or those that a live session retains from @start on. */
	int (*accumulate)(struct tracedec_session *session, u64 start,
			  struct accumulator *accumulator, struct tracedec_error *err);

	/* Decodes and retains what has arrived; fails with a negative errno value. NULL in a file. */
	int (*catch_up)(struct tracedec_session *session, struct tracedec_error *err);

	void (*free)(struct tracedec_session *session);
};

struct tracedec_session {
	const struct session_ops *ops;
	void *private; /* belongs to @ops */
	struct source *source;
	struct arena strings;
	struct decoding shared;
	struct image_store *images;
	struct progress progress;
	bool told_of_debuginfod;
	struct pipeline *pipeline;
	struct record_sink side_band;
	struct accounting accounting;
	struct accumulator *accumulators; /* those that have not been freed */
	u64 accumulated_until; /* where the range of the last session_accumulate() ended */
	u64 sweeps; /* how often interned objects have been freed */
	bool has_host;
	bool ended;
	u64 end_time; /* of RECORD_END */
	u64 changes; /* to the process table, since it last expired anything */
	u64 changes_allowed;
	struct tracedec_error failure; /* a session that has failed stays so */
};

int session_new(const struct session_ops *ops, const struct tracedec_open_opts *opts,
		struct tracedec_session **result, struct tracedec_error *err);

/* Gives the session its source, which the ops free. */
int session_attach(struct tracedec_session *session, struct source *source,
		   struct tracedec_error *err);

/*
 * Decodes until the accounting stage has events, or a batch has ended. Returns 1, 0 if the trace
 * has ended and has no more events, or a negative errno value.
 */
int session_step(struct tracedec_session *session, struct tracedec_error *err);

/* Works as tracedec_next() does, but a live session stops decoding at @deadline. */
int session_next_until(struct tracedec_session *session, u64 deadline,
		       const struct tracedec_event **event, struct tracedec_error *err);

/* Frees the threads, mappings and JIT names that ended before @time, and every cache of them. */
void session_expire(struct tracedec_session *session, u64 time);

/* Handles each record that is not an event. */
int session_put_side_band(struct record_sink *sink, const struct record *record,
			  struct tracedec_error *err);

/* Brings the status and its warnings up to date. Returns 0 or -ENOMEM. */
int session_update_status(struct tracedec_session *session);

#endif
