/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Views write a profile to a stream, for people or for other programs.
 *
 * Their output depends only on the trace and the options, and names from the trace stay text in
 * all of them. Each flushes the stream, and fails if a write did.
 *
 * Slices, the Firefox export and the script export consume events as tracedec_next() does. On a
 * live session they take the unread events up to the time of the call, and the next call goes on
 * from there.
 */
#ifndef TRACEDEC_VIEWS_H
#define TRACEDEC_VIEWS_H

#include <stdio.h>
#include <tracedec/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

enum tracedec_by {
	TRACEDEC_BY_FUNCTION,
	TRACEDEC_BY_MODULE,
	TRACEDEC_BY_THREAD,
	TRACEDEC_BY_PROCESS,
	TRACEDEC_BY_CGROUP,
	TRACEDEC_BY_JIT,
	TRACEDEC_BY_LINE, /* native code has lines only with TRACEDEC_OPEN_INLINE */
	TRACEDEC_BY_COMM, /* the name that a thread had at the time */
	TRACEDEC_BY_CPU, /* needs TRACEDEC_OPEN_CPUS */
	TRACEDEC_BY_CONTEXT, /* user, kernel, softirq, hardirq, and with TRACEDEC_OPEN_IDLE idle */
};

enum tracedec_weight {
	TRACEDEC_WEIGHT_SAMPLES, /* where periods vary, the samples are shared out by period */
	TRACEDEC_WEIGHT_PERIOD, /* also the default for a probe, whose periods are its hits */
	TRACEDEC_WEIGHT_VALUE,
};

#define TRACEDEC_VIEW_JSON (1U << 0) /* a report as one line of JSON */
#define TRACEDEC_VIEW_WAKERS (1U << 1) /* follow each wait with who ended it */
#define TRACEDEC_VIEW_COLOR (1U << 2) /* use a terminal's colours in text */
#define TRACEDEC_VIEW_ALL (1U << 3) /* hide no row and no branch in text */
#define TRACEDEC_VIEW_SORT_TOTAL (1U << 4) /* order rows by total, not by self */
#define TRACEDEC_VIEW_NO_SUMMARY (1U << 5) /* leave out the lines that open a report in text */
#define TRACEDEC_VIEW_UNWEIGHTED (1U << 6) /* count samples alike, although their periods vary */
#define TRACEDEC_VIEW_SOURCE (1U << 7) /* put source text in a page; needs TRACEDEC_OPEN_INLINE */

/**
 * struct tracedec_view_opts - what a view shows; zero means the default in every member
 * @size: sizeof(struct tracedec_view_opts)
 * @flags: TRACEDEC_VIEW_*
 * @time: enum tracedec_time; all but TRACEDEC_TIME_CPU need a session with TRACEDEC_OPEN_SPANS
 * @weight: enum tracedec_weight, what CPU time is counted in
 * @by: enum tracedec_by, what a row of a report is
 * @limit: the most rows that a table in text shows, and about the most functions in a tree
 * @width: cut names so that a line of text fits in so many columns; by default none is cut
 * @callers: report the tree of this function's callers
 * @callees: report the tree of this function's callees
 * @title: what to call the trace in a page
 * @interval_ns: slice the trace into parts of this length
 * @marks: slice the trace at the times in this file
 * @depth: the most levels of callers or callees in a tree
 * @filters: how a page describes the filters of its session
 * @source_dir: look for source files under this directory first
 */
struct tracedec_view_opts {
	size_t size;
	uint32_t flags;
	uint32_t time;
	uint32_t weight;
	uint32_t by;
	uint32_t limit;
	uint32_t width;
	const char *callers;
	const char *callees;
	const char *title;
	uint64_t interval_ns;
	const char *marks;
	uint64_t depth;
	const char *filters;
	const char *source_dir;
};

/**
 * struct tracedec_row - a function, line, module, thread, process, cgroup or JIT region; it may grow
 * @name: its name; the last one, of a thread or process that had several
 * @module: the module of a function, the name of a module, or ""
 * @self: the weight of the stacks that end in it; a wait ends in the program's own code that waited
 * @total: the weight of the stacks that hold it, each counted once
 * @running_ns: for a thread, process or cgroup, the time that its threads ran
 * @runnable_ns: likewise
 * @sleeping_ns: likewise
 * @uninterruptible_ns: likewise
 * @pid: of a thread or process, or -1
 * @tid: of a thread, or -1
 * @code: enum tracedec_code of a function or module
 * @flags: TRACEDEC_FRAME_INLINED if a function was seen only inlined; TRACEDEC_FRAME_GAP for "[gap]"
 * @file: the source file of a line, or NULL
 * @line: its number, or 0
 * @cpu: the number of a CPU, or -1
 * @command: the last command line of a process, or NULL
 */
struct tracedec_row {
	const char *name;
	const char *module;
	uint64_t self;
	uint64_t total;
	uint64_t running_ns;
	uint64_t runnable_ns;
	uint64_t sleeping_ns;
	uint64_t uninterruptible_ns;
	int32_t pid;
	int32_t tid;
	uint32_t code;
	uint32_t flags;
	const char *file;
	uint32_t line;
	int32_t cpu;
	const char *command;
};

/**
 * struct tracedec_table - the rows of a report, heaviest first
 * @unit: of the weights: "samples", "hits", "period", "value" or "us"
 * @total: the sum of &tracedec_row.self
 * @rows: every row
 * @nr_rows: entries in @rows
 */
struct tracedec_table {
	const char *unit;
	uint64_t total;
	const struct tracedec_row *const *rows;
	size_t nr_rows;
};

/**
 * tracedec_table() - sum a profile by function, line, module, thread, process or cgroup
 * @profile: the profile
 * @opts: what to sum and by what, or NULL
 * @table: set on success; free it before @profile
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_table(const struct tracedec_profile *profile, const struct tracedec_view_opts *opts,
		   struct tracedec_table **table, struct tracedec_error *err);

/**
 * tracedec_table_free() - free a table
 * @table: the table, or NULL
 */
void tracedec_table_free(struct tracedec_table *table);

/**
 * tracedec_report() - write a report as text or JSON
 * @session: the session
 * @profile: a profile of @session, or NULL to read all of a file; slices need NULL
 * @opts: what to show, or NULL
 * @out: the stream
 * @err: the failure, or NULL
 *
 * Return: 0, -ESRCH if no stack holds the function of a tree, or another negative errno value.
 */
int tracedec_report(struct tracedec_session *session, const struct tracedec_profile *profile,
		    const struct tracedec_view_opts *opts, FILE *out, struct tracedec_error *err);

/**
 * tracedec_export_folded() - write one sorted line for each stack: "thread;root;...;leaf COUNT"
 * @profile: the profile
 * @opts: what to count, or NULL
 * @out: the stream
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_export_folded(const struct tracedec_profile *profile,
			   const struct tracedec_view_opts *opts, FILE *out,
			   struct tracedec_error *err);

/**
 * tracedec_export_html() - write a flame graph and a function table as one page that works offline
 * @session: the session; with TRACEDEC_OPEN_SPANS the page has blocked and wall time too
 * @profile: a profile of @session, or NULL to consume its events, which gives the page a timeline
 * @opts: the title and what the page shows first, or NULL
 * @out: the stream
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_export_html(struct tracedec_session *session, const struct tracedec_profile *profile,
			 const struct tracedec_view_opts *opts, FILE *out,
			 struct tracedec_error *err);

/**
 * tracedec_export_pprof() - write a gzipped profile for pprof, with thread and verdict labels
 * @session: the session; with TRACEDEC_OPEN_ADDRESSES its locations have addresses
 * @profile: a profile of @session
 * @opts: what to count, or NULL
 * @out: the stream
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_export_pprof(struct tracedec_session *session, const struct tracedec_profile *profile,
			  const struct tracedec_view_opts *opts, FILE *out,
			  struct tracedec_error *err);

/**
 * tracedec_export_firefox() - write a timeline of each thread for the Firefox Profiler
 * @session: the session, whose events this consumes; with TRACEDEC_OPEN_SPANS waits are markers
 * @opts: the title and what to count, or NULL
 * @out: the stream
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_export_firefox(struct tracedec_session *session, const struct tracedec_view_opts *opts,
			    FILE *out, struct tracedec_error *err);

/**
 * tracedec_export_script() - write each sample as "perf script" would
 * @session: the session, whose events this consumes; TRACEDEC_OPEN_ADDRESSES gives the addresses
 * @opts: what to count, or NULL; blocked and wall time become periods in microseconds
 * @out: the stream
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_export_script(struct tracedec_session *session, const struct tracedec_view_opts *opts,
			   FILE *out, struct tracedec_error *err);

/**
 * tracedec_explain_empty() - say why a view of a profile has nothing to count
 * @session: the session
 * @profile: a profile of @session
 * @opts: the options of the view, or NULL
 * @err: the reason and the way out, or NULL
 *
 * A report or a page says this itself; the formats for other programs have no place for it.
 *
 * Return: 0 if there is something to count, -ENODATA if not, or another negative errno value.
 */
int tracedec_explain_empty(struct tracedec_session *session, const struct tracedec_profile *profile,
			   const struct tracedec_view_opts *opts, struct tracedec_error *err);

#ifdef __cplusplus
}
#endif

#endif
