/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Threads that end without an exit record, because a ring was full or they had left the cgroup. A live
 * session and the flight recorder keep a thread until its exit, so these get a late one.
 */
#ifndef CAPTURE_TARGETS_LOST_EXITS_H
#define CAPTURE_TARGETS_LOST_EXITS_H

#include "base/table.h"
#include "capture/record_queue.h"

#define LOST_EXITS_INTERVAL_NS (10 * NSEC_PER_SEC)

/**
 * struct lost_exits - a zeroed one may be freed
 * @threads: those that are alive according to the trace
 * @checked: when they were last looked for
 */
struct lost_exits {
	struct table threads;
	u64 checked;
};

void lost_exits_init(struct lost_exits *exits);
void lost_exits_free(struct lost_exits *exits);

/* Takes each record of the side band that goes into the trace. False if memory ran out. */
bool lost_exits_track(struct lost_exits *exits, const struct record *record);

/* Adds an exit to @queue for each thread that has been gone for an interval. False as above. */
bool lost_exits_find(struct lost_exits *exits, u64 now, struct record_queue *queue);

#endif
