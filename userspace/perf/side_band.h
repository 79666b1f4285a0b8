/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * perf's records other than samples, as ours.
 *
 * Each parser sets the type and the fields that the record's body gives, and leaves the time and the
 * CPU to the caller. Strings point into the body. It returns false if the body is too short.
 */
#ifndef PERF_SIDE_BAND_H
#define PERF_SIDE_BAND_H

#include "perf/record.h"

/* PERF_RECORD_COMM. */
bool perf_comm_parse(const struct perf_record *from, struct record *to);

/* PERF_RECORD_FORK or PERF_RECORD_EXIT. *@time is 0 if the perf tool synthesized it from /proc. */
bool perf_task_parse(const struct perf_record *from, struct record *to, u64 *time);

/* PERF_RECORD_MMAP or PERF_RECORD_MMAP2. The kind is code or data, and the path is as it was given. */
bool perf_mmap_parse(const struct perf_record *from, struct record *to);

/* PERF_RECORD_KSYMBOL. */
bool perf_ksymbol_parse(const struct perf_record *from, struct record *to, bool *unregistered);

/* PERF_RECORD_CGROUP. */
bool perf_cgroup_parse(const struct perf_record *from, u64 *id, const char **path);

/* PERF_RECORD_DEFERRED_CHAIN: the user frames of the samples that have @cookie. */
bool perf_deferred_chain_parse(const struct perf_record *from, u64 *cookie,
			       struct cursor *addresses);

/* PERF_RECORD_LOST or PERF_RECORD_LOST_SAMPLES. */
bool perf_lost_parse(const struct perf_record *from, u64 *count);

/*
 * PERF_RECORD_SWITCH or PERF_RECORD_SWITCH_CPU_WIDE, which is one half of a context switch. @to
 * comes with the ids of the task that wrote it. Ids that the record lacks become ID_UNKNOWN.
 */
void perf_switch_parse(const struct perf_record *from, struct record *to);

#endif
