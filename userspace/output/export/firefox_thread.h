/* SPDX-License-Identifier: GPL-2.0-only */
/* One thread of a profile for the Firefox Profiler. */
#ifndef OUTPUT_EXPORT_FIREFOX_THREAD_H
#define OUTPUT_EXPORT_FIREFOX_THREAD_H

#include "output/export/event_log.h"
#include "output/json.h"

#define FIREFOX_WAIT_MARKER "Wait"
#define FIREFOX_MS_DECIMALS 6 /* times are milliseconds, and we have nanoseconds */

enum firefox_category {
	FIREFOX_OTHER, /* the first grey one is the viewer's default */
	FIREFOX_NATIVE,
	FIREFOX_KERNEL,
	FIREFOX_JIT,
	FIREFOX_EMULATED,
	FIREFOX_INCOMPLETE,
	FIREFOX_WAIT,
};

/* A thread under all its names. */
struct firefox_track {
	ARRAY(u32) events; /* indices for event_log_at(), in order of time; not owned */
	const char *process_name;
	char pid[32]; /* both with a suffix if an earlier one had the number */
	char tid[32];
};

int firefox_thread_write(struct json *json, const struct event_log *log,
			 const struct firefox_track *track, u64 start_ns,
			 struct tracedec_error *err);

#endif
