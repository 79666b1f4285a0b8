/* SPDX-License-Identifier: GPL-2.0-only */
/* Summing a view into the rows of a table: by the code in its stacks, or by who ran them. */
#ifndef OUTPUT_REPORT_ROWS_H
#define OUTPUT_REPORT_ROWS_H

#include "base/arena.h"
#include "base/array.h"
#include "output/view.h"

/* The part of a function's own weight that fell on one line. */
struct hot_line {
	const char *file;
	u32 line;
	u32 label;
	u64 self;
};

struct row {
	struct tracedec_row public;
	const struct hot_line *lines; /* heaviest first */
	size_t nr_lines;
	const char *process; /* these three only by JIT region */
	const struct tracedec_region *region;
	const char *hint;
	u32 processes; /* these two only by comm */
	u32 threads;
	const struct tracedec_thread_time *named_by; /* the thread that gave it its name */
	size_t order; /* of first appearance, which settles the last ties */
};

/* It starts zeroed. Strings belong to the session, or lie in @names. */
struct rows {
	ARRAY(struct row) all; /* heaviest first */
	ARRAY(struct hot_line) lines;
	struct arena names;
};

/* Call rows_free() even after a failure. */
int rows_sum(struct rows *rows, const struct view *view, enum tracedec_by by,
	     struct tracedec_error *err);
void rows_free(struct rows *rows);

/* Adds a row without weight, or returns NULL. */
struct row *rows_add(struct rows *rows, const char *name, const char *module);

static inline bool rows_are_functions(enum tracedec_by by)
{
	return by == TRACEDEC_BY_FUNCTION || by == TRACEDEC_BY_LINE;
}

static inline bool rows_are_code(enum tracedec_by by)
{
	return rows_are_functions(by) || by == TRACEDEC_BY_MODULE || by == TRACEDEC_BY_JIT;
}

/* Such rows are made of whole threads, and so have their times by the scheduler. */
static inline bool rows_are_threads(enum tracedec_by by)
{
	return !rows_are_code(by) && by != TRACEDEC_BY_CPU && by != TRACEDEC_BY_CONTEXT;
}

static inline u64 row_blocked_ns(const struct tracedec_row *row)
{
	return row->sleeping_ns + row->uninterruptible_ns;
}

void row_add_time(struct tracedec_row *row, const struct tracedec_thread_time *time);

#endif
