/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which cgroup each thread is in. The kernel announces no move, so /proc is read when a thread is
 * found, when it execs, at its first stack, and then once a second while it has stacks.
 */
#ifndef CAPTURE_TARGETS_CGROUPS_H
#define CAPTURE_TARGETS_CGROUPS_H

#include "trace/record.h"

struct cgroups;

struct cgroups *cgroups_new(struct record_sink *sink);
void cgroups_free(struct cgroups *cgroups);

/* Takes any record, side band after it has been written. What is found gets the time @now. */
int cgroups_watch(struct cgroups *cgroups, const struct record *record, u64 now,
		  struct tracedec_error *err);

/* Forgets the threads that have been quiet for a while. */
void cgroups_expire(struct cgroups *cgroups, u64 now);

/* The lowest limit on the memory of our own cgroup and those above it, or LONG_MAX. */
u64 cgroups_memory_limit(void);

#endif
