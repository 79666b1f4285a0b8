/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Threads that merely idle: they sleep through nearly all of a profile in one wait, as the spare
 * workers of a pool do. Each has as much blocked time as any thread can have, so together they
 * would hide the waits that hold up work.
 */
#ifndef OUTPUT_REPORT_IDLE_THREADS_H
#define OUTPUT_REPORT_IDLE_THREADS_H

#include "base/table.h"
#include "output/view.h"

/* It starts zeroed. The two views are set only if @threads has any. */
struct idle_threads {
	struct table threads;
	struct view view; /* of the idle threads; its total is that of all threads */
	struct view others;
};

/* @blocked is a view of blocked time. No thread is idle if that would leave nothing to look at. */
int idle_threads_find(struct idle_threads *idle, const struct view *blocked,
		      struct tracedec_error *err);
void idle_threads_free(struct idle_threads *idle);

bool idle_threads_hold(const struct idle_threads *idle, const struct tracedec_thread *thread);

void idle_threads_print_heading(FILE *out, const struct idle_threads *idle);

#endif
