/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A session decodes one trace: a file, or a live capture (see live.h).
 *
 * One thread at a time may use a session and what it hands out. Different sessions share nothing.
 */
#ifndef TRACEDEC_SESSION_H
#define TRACEDEC_SESSION_H

#include <stddef.h>
#include <tracedec/error.h>
#include <tracedec/model.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tracedec_session;

#define TRACEDEC_OPEN_INLINE (1U << 0) /* add inlined functions and source lines */
#define TRACEDEC_OPEN_ADDRESSES (1U << 1) /* a frame for each address, not for each function */
#define TRACEDEC_OPEN_SPANS (1U << 2) /* deliver spans too, with their stacks and wakers */
#define TRACEDEC_OPEN_IDLE (1U << 3) /* treat the idle task as a thread, called "swapper" */
#define TRACEDEC_OPEN_IMPORTED_IDLE (1U << 4) /* the same, but only in perf's traces */
#define TRACEDEC_OPEN_LINES (1U << 5) /* add source lines, without inlined functions */
#define TRACEDEC_OPEN_CPUS (1U << 6) /* a profile keeps the events of each CPU apart */
#define TRACEDEC_OPEN_VALUES \
	(1U << 7) /* a profile is of the first event that has values, if any has */

/* Which frames a stack has, if it holds any of a managed language. */
enum tracedec_frames {
	TRACEDEC_FRAMES_ALL, /* the language's frames take the place of the interpreter's own */
	TRACEDEC_FRAMES_LANGUAGE, /* only the language's frames */
	TRACEDEC_FRAMES_NATIVE, /* the interpreter as it is, without the language's frames */
};

/**
 * struct tracedec_open_opts - how to decode; zero means the default in every member
 * @size: sizeof(struct tracedec_open_opts)
 * @flags: TRACEDEC_OPEN_*
 * @jobs: decoding threads; by default one for each CPU
 * @from_ns: leave out what happened earlier than this after the start of the trace
 * @to_ns: leave out what happened this long after the start of the trace, or later
 * @pids: keep only these processes
 * @nr_pids: entries in @pids
 * @comm: keep only threads that have this name, or whose process has
 * @cgroup: keep only threads in this cgroup or below it
 * @event: keep only the samples of this counter
 * @sysroot: look for binaries under this directory first
 * @vmlinux: take the kernel's source lines from this file
 * @frames: enum tracedec_frames
 * @tids: keep only these threads
 * @nr_tids: entries in @tids
 * @cpus: keep only what happened on these CPUs; a wait belongs to the CPU that its thread left
 * @nr_cpus: entries in @cpus
 * @comms: more names like @comm, any of which will do; the list ends with NULL
 * @focus: keep only stacks with a function that matches one of these POSIX extended regular
 *	expressions; the list ends with NULL. Running time is then that of the samples that are kept.
 * @ignore: leave out stacks with such a function; otherwise like @focus
 * @from_time: instead of @from_ns, a time of day: "14:03:22.5", or "2026-03-01T14:03:22Z"
 * @to_time: likewise, instead of @to_ns
 * @more_paths: further files of the same recording, in any order; the list ends with NULL
 * @sysroots: more directories like @sysroot, in the order of the search; the list ends with NULL
 * @progress: told a few times a second what is going on, once the work has taken a second, and told
 *	NULL at its end. Any thread of the library may call it, but only one at a time.
 * @progress_arg: passed to @progress
 */
struct tracedec_open_opts {
	size_t size;
	uint32_t flags;
	uint32_t jobs;
	uint64_t from_ns;
	uint64_t to_ns;
	const int32_t *pids;
	size_t nr_pids;
	const char *comm;
	const char *cgroup;
	const char *event;
	const char *sysroot;
	const char *vmlinux;
	uint64_t frames;
	const int32_t *tids;
	size_t nr_tids;
	const int32_t *cpus;
	size_t nr_cpus;
	const char *const *comms;
	const char *const *focus;
	const char *const *ignore;
	const char *from_time;
	const char *to_time;
	const char *const *more_paths;
	const char *const *sysroots;
	void (*progress)(const char *message, void *arg);
	void *progress_arg;
};

/**
 * struct tracedec_status - the state of a session, as far as it has been decoded
 * @format: "tdc", "perf.data" or "perf script"
 * @arch: "x86_64", "arm64", or "" if it is another or not known
 * @backend: "kmod", "bpf", "perf", or "" in an imported trace
 * @start_ns: the start of the trace on its own clock, CLOCK_MONOTONIC unless it was imported
 * @end_ns: the time up to which it has been decoded
 * @retained_ns: the earliest time that a live session can still be asked about
 * @samples: samples decoded, whatever the filters, without those of idle CPUs
 * @idle: samples of idle CPUs
 * @lost: samples that were taken but never stored
 * @switches: context switches decoded; if 0 there are no spans
 * @counters: the events that were sampled
 * @nr_counters: entries in @counters
 * @health: what is wrong with the trace
 * @nr_health: entries in @health
 * @realtime_ns: CLOCK_REALTIME at @start_ns, or 0 if the trace does not say
 * @notes: what helps to read the profile, although nothing is wrong with the trace
 * @nr_notes: entries in @notes
 */
struct tracedec_status {
	const char *format;
	const char *arch;
	const char *backend;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t retained_ns;
	uint64_t samples;
	uint64_t idle;
	uint64_t lost;
	uint64_t switches;
	const struct tracedec_counter *const *counters;
	size_t nr_counters;
	const struct tracedec_health *const *health;
	size_t nr_health;
	uint64_t realtime_ns;
	const struct tracedec_health *const *notes;
	size_t nr_notes;
};

/**
 * tracedec_open() - open a .tdc file, a perf.data file or perf script text, gzipped or not
 * @path: the file, or "-" for standard input
 * @opts: how to decode it, or NULL
 * @session: set on success; what it hands out stays valid until it is closed
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_open(const char *path, const struct tracedec_open_opts *opts,
		  struct tracedec_session **session, struct tracedec_error *err);

/**
 * tracedec_close() - end a session and free all that it handed out
 * @session: the session, or NULL
 */
void tracedec_close(struct tracedec_session *session);

/**
 * tracedec_next() - get the next event that passes the filters
 * @session: the session
 * @event: set to the event, which the next call overwrites
 * @err: the failure, or NULL
 *
 * Return: 1 with an event, 0 at the end of the trace, -EAGAIN if a live session has nothing yet,
 * or another negative errno value.
 */
int tracedec_next(struct tracedec_session *session, const struct tracedec_event **event,
		  struct tracedec_error *err);

/**
 * tracedec_dispatch() - call a function for each event that tracedec_next() has ready
 * @session: the session
 * @fn: returns 0 to go on; any other value stops the loop and is returned
 * @arg: passed to @fn
 * @err: the failure, or NULL
 *
 * Return: 0 at the end of the trace, -EAGAIN when a live session has no more for now, what @fn
 * returned, or another negative errno value.
 */
int tracedec_dispatch(struct tracedec_session *session,
		      int (*fn)(const struct tracedec_event *event, void *arg), void *arg,
		      struct tracedec_error *err);

/**
 * tracedec_status() - read the counts and the health of a session
 * @session: the session
 * @status: set to the status, which is valid until the next call that takes @session
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_status(struct tracedec_session *session, const struct tracedec_status **status,
		    struct tracedec_error *err);

/**
 * tracedec_verdict_name() - spell a verdict
 * @verdict: the verdict
 *
 * Return: "complete", "recovered", "unchecked", "truncated" or "broken".
 */
const char *tracedec_verdict_name(enum tracedec_verdict verdict);

#ifdef __cplusplus
}
#endif

#endif
