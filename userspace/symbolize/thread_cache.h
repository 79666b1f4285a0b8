/* SPDX-License-Identifier: GPL-2.0-only */
/* One worker's cache of the timeline: who a tid is, whether it is wanted, and what it has mapped. */
#ifndef SYMBOLIZE_THREAD_CACHE_H
#define SYMBOLIZE_THREAD_CACHE_H

#include <tracedec/session.h>

#include "base/table.h"
#include "process/process_table.h"
#include "symbolize/intern_cache.h"

struct roster {
	struct timeline *timeline;
	struct catalog *catalog;
	const struct tracedec_open_opts *filters;
	struct table members;
	struct table layouts;
	struct member *last;
	u64 round;
};

struct member {
	u32 pid;
	u32 tid;
	u64 from;
	u64 until;
	const struct tracedec_thread *thread;
	const struct space *space; /* or NULL */
};

void roster_init(struct roster *roster, struct timeline *timeline, struct catalog *catalog,
		 const struct tracedec_open_opts *filters);

/* Frees its memory and leaves it usable. Needed before the timeline expires anything. */
void roster_clear(struct roster *roster);

/* The timeline may have moved on: call this before each block. */
void roster_refresh(struct roster *roster);

/* @comm, if not NULL, overrides the timeline. Valid until the next call; NULL if memory ran out. */
const struct member *roster_member(struct roster *roster, u32 pid, u32 tid, const char *comm,
				   u64 time);

/* @space may be NULL. Valid until the roster is refreshed; NULL if memory ran out. */
struct layout *roster_layout(struct roster *roster, const struct space *space, u64 time);

#endif
