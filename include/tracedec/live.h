/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A live session decodes a capture as it runs, in constant memory.
 *
 * A thread of the library's drains the kernel's rings into a bounded queue. All decoding happens in
 * the caller's calls to tracedec_next(), tracedec_dispatch(), tracedec_profile() and
 * tracedec_live_update(), none of which waits for data. If the calls are too rare, the queue fills,
 * and the records that do not fit are counted as lost.
 *
 * An event, and all that it points to, is valid until the next of those calls. A profile keeps what
 * it points to until it is freed. One thread at a time may use a session and its profiles; only
 * tracedec_live_stop() may be called from any thread or signal handler.
 */
#ifndef TRACEDEC_LIVE_H
#define TRACEDEC_LIVE_H

#include <tracedec/profile.h>
#include <tracedec/record.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRACEDEC_LIVE_SAVE (1U << 0) /* keep the raw records too, for tracedec_live_save() */

/**
 * struct tracedec_live_opts - what to retain; zero means the default in every member
 * @size: sizeof(struct tracedec_live_opts)
 * @flags: TRACEDEC_LIVE_*
 * @retain_ns: forget what is older than this; 10 s by default, and at least 100 ms
 * @retain_bytes: forget the oldest events when they and their stacks take more than this; 32 MiB by
 *	default, and at least 1 MiB. With TRACEDEC_LIVE_SAVE half goes to the raw records, so at
 *	least 2 MiB.
 * @latency_ns: an event may take this long to arrive; 25 ms by default. More lets the threads sleep.
 * @health_ns: keep warnings and losses this long; by default @retain_ns, and at least 5 s
 * @save_bytes: with TRACEDEC_LIVE_SAVE, keep this many bytes of raw records whatever their age,
 *	beside @retain_bytes
 */
struct tracedec_live_opts {
	size_t size;
	uint64_t flags;
	uint64_t retain_ns;
	uint64_t retain_bytes;
	uint64_t latency_ns;
	uint64_t health_ns;
	uint64_t save_bytes;
};

/**
 * struct tracedec_live_usage - what a live session holds; members may be added at the end
 * @bytes: what counts against &tracedec_live_opts.retain_bytes
 * @events: samples and spans
 * @interned: strings, frames, stacks and the like
 * @threads: threads whose time is being followed
 * @mappings: entries in the table of threads, address spaces and mappings
 * @images: ELF files
 * @jit_names: names of JIT code
 */
struct tracedec_live_usage {
	uint64_t bytes;
	uint64_t events;
	uint64_t interned;
	uint64_t threads;
	uint64_t mappings;
	uint64_t images;
	uint64_t jit_names;
};

/**
 * tracedec_live_open() - start a capture, and a session on it
 * @record: what to record; its @keep is ignored, and its @notify runs on the library's thread
 * @decode: how to decode, or NULL; by default no thread but the caller's decodes
 * @retain: what to retain, or NULL
 * @session: set on success; tracedec_close() ends the capture too
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_live_open(const struct tracedec_record_opts *record,
		       const struct tracedec_open_opts *decode,
		       const struct tracedec_live_opts *retain, struct tracedec_session **session,
		       struct tracedec_error *err);

/**
 * tracedec_live_fd() - get a descriptor that polls as readable when there is data to decode
 * @session: a live session, which keeps the descriptor
 *
 * Poll it once tracedec_next() has returned -EAGAIN. It stays readable after the capture has ended.
 *
 * Return: the descriptor, or -EINVAL if the session is not live.
 */
int tracedec_live_fd(struct tracedec_session *session);

/**
 * tracedec_live_update() - decode and retain what has arrived, for a caller that takes no events
 * @session: a live session
 * @err: the failure, or NULL
 *
 * Return: 1 while the capture runs, 0 once it has ended and all is decoded, or a negative errno
 * value.
 */
int tracedec_live_update(struct tracedec_session *session, struct tracedec_error *err);

/**
 * tracedec_live_status() - read the warnings and the losses of an interval
 * @session: a live session
 * @start_ns: the interval starts after this time
 * @end_ns: and ends at this one; 0 for all that there is
 * @status: as from tracedec_status(), but its @lost and @health are of the interval
 * @err: the failure, or NULL
 *
 * A loss belongs to the time at which it was counted, so adjoining intervals add up. What is older
 * than &tracedec_live_opts.health_ns may be gone. Warnings about the share of flawed stacks are of
 * the recent past, whatever the interval.
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_live_status(struct tracedec_session *session, uint64_t start_ns, uint64_t end_ns,
			 const struct tracedec_status **status, struct tracedec_error *err);

/**
 * tracedec_live_stop() - end the capture; what it has recorded is still delivered
 * @session: a live session
 *
 * Async-signal-safe.
 */
void tracedec_live_stop(struct tracedec_session *session);

/**
 * tracedec_live_save() - write what is retained as a .tdc file
 * @session: a live session with TRACEDEC_LIVE_SAVE
 * @path: the file; an existing one is kept as "@path.old"
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_live_save(struct tracedec_session *session, const char *path,
		       struct tracedec_error *err);

/**
 * tracedec_live_usage() - read the sizes of a live session's tables
 * @session: a live session
 *
 * Return: the sizes, valid until the next call that takes @session; NULL if it is not live.
 */
const struct tracedec_live_usage *tracedec_live_usage(struct tracedec_session *session);

/**
 * tracedec_live_summary() - read how the capture went, and how its command ended
 * @session: a live session
 *
 * Return: the summary, or NULL until the session has been decoded to its end.
 */
const struct tracedec_record_summary *tracedec_live_summary(struct tracedec_session *session);

#ifdef __cplusplus
}
#endif

#endif
