/* SPDX-License-Identifier: GPL-2.0-only */
/* What the library's own commands may do with a session beyond the public API. */
#ifndef SESSION_INSPECT_H
#define SESSION_INSPECT_H

#include <tracedec/session.h>

#include "symbolize/inspector.h"

struct accumulator;
struct run_delays;

/*
 * Consumes the events that tracedec_next() would deliver, adds them to a new @accumulator, and
 * finishes it. In a file these are all the remaining events. A live session stops at the time of
 * the call and adds the spans that are open then; the next call continues from there.
 */
int session_accumulate(struct tracedec_session *session, struct accumulator *accumulator,
		       struct tracedec_error *err);

/* The same in steps. The second takes what has arrived, until the trace has reached @deadline. */
int session_accumulate_begin(struct tracedec_session *session, struct accumulator *accumulator,
			     struct tracedec_error *err);
int session_accumulate_more(struct tracedec_session *session, struct accumulator *accumulator,
			    u64 deadline, struct tracedec_error *err);
int session_accumulate_end(struct tracedec_session *session, struct accumulator *accumulator,
			   struct tracedec_error *err);

/* The time up to which the trace has been decoded. */
u64 session_time(const struct tracedec_session *session);

/*
 * Calls @fn for the same events, without the open spans, for a view that holds none of them.
 * Returns 0, or the first value of @fn that is not 0, or a negative errno value.
 */
int session_for_each_event(struct tracedec_session *session,
			   int (*fn)(const struct tracedec_event *event, void *arg,
				     struct tracedec_error *err),
			   void *arg, struct tracedec_error *err);

/* When this count changes, a cache that is keyed by the addresses of interned objects is stale. */
u64 session_sweep_count(const struct tracedec_session *session);

/*
 * Call this before the first event is read, or with NULL to remove the inspector. Any of the
 * inspector's functions may be NULL.
 */
void session_set_inspector(struct tracedec_session *session, struct inspector *inspector);

/*
 * Has the delays of the events that are yet to be read added to @delays; NULL ends that. A live
 * session adds none, since its threads and stacks do not last.
 */
void session_collect_delays(struct tracedec_session *session, struct run_delays *delays);

/* Whether the trace has every process of its machine. */
bool session_is_system_wide(const struct tracedec_session *session);

/* Decodes a file until its status has the start and the time of day. No event is consumed. */
int session_read_start(struct tracedec_session *session, struct tracedec_error *err);

/* Keeps the frames of both a language and its interpreter. Call this before the first event. */
void session_keep_all_frames(struct tracedec_session *session);

unsigned int session_workers(const struct tracedec_session *session);

/* The options, with copies of their strings. */
const struct tracedec_open_opts *session_opts(const struct tracedec_session *session);

/* Whether an event passes the filters by CPU and by stack. */
bool session_selects(struct tracedec_session *session, const struct decoded_event *decoded);

struct image_store *session_images(struct tracedec_session *session);

struct module_files *session_module_files(struct tracedec_session *session);

/* The file that the options name, once the trace has named its kernel; else NULL. */
struct vmlinux *session_vmlinux(struct tracedec_session *session);

/* Unwinds the sample that tracedec_next() last delivered again, and shows it to the inspector. */
int session_reinspect(struct tracedec_session *session, struct tracedec_error *err);

#endif
