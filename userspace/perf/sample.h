/* SPDX-License-Identifier: GPL-2.0-only */
/* The fields of a sample, and the few of them that every other kernel record ends with. */
#ifndef PERF_SAMPLE_H
#define PERF_SAMPLE_H

#include "perf/record.h"

#define PERF_BRANCH_ENTRY_SIZE 24

/* Where and when a record was written. What the event does not give is ID_UNKNOWN, or time 0. */
struct perf_origin {
	u64 time;
	u32 pid;
	u32 tid;
	u32 cpu;
};

/* The cursors are over the record, and empty where the event does not give the field. */
struct perf_sample {
	struct perf_origin origin;
	bool in_kernel; /* @ip is not in user mode */
	u64 ip;
	u64 period;
	u64 cgroup;
	struct cursor chain;
	struct cursor
		deferred_chain; /* the user frames that @chain has a cookie for; the caller sets it */
	struct cursor raw;
	struct cursor branches;
	u64 regs_abi;
	struct cursor regs;
	const u8 *stack; /* NULL if the record is without it */
	u32 stack_size; /* of the part that the kernel filled */
	bool stack_full; /* the kernel filled all the room that it had */
};

void perf_origin_parse(const struct perf_event_attr *attr, const struct perf_record *record,
		       struct perf_origin *origin);

/* False if the record is shorter than its fields; those before the damage are still set. */
bool perf_sample_parse(const struct perf_event_attr *attr, const struct perf_record *record,
		       struct perf_sample *sample);

/* Moves @cur from the start of a sample to its snapshot. Returns the room for that, or 0. */
u64 perf_sample_seek_stack(const struct perf_event_attr *attr, struct cursor *cur);

#endif
