/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the side band has said about a thread, and how each record changes that. The process table
 * and the flight recorder's checkpoints both follow these rules, so a trace that starts from a
 * checkpoint has the same threads as the whole recording.
 */
#ifndef TRACE_THREAD_INFO_H
#define TRACE_THREAD_INFO_H

#include "trace/record.h"

#define FOREVER UINT64_MAX

/**
 * struct thread_info - one thread
 * @pid: its process
 * @start: when it was created; 0 if that was before the trace
 * @exited: when it exited, or FOREVER. A thread runs on for a while after that.
 * @comm: its name, or NULL
 * @cgroup: the path of its cgroup, or NULL
 * @command: of a main thread, the command line of its process; or NULL
 */
struct thread_info {
	u32 pid;
	u64 start;
	u64 exited;
	const char *comm;
	const char *cgroup;
	const char *command;
};

/*
 * The thread of a RECORD_THREAD, RECORD_FORK or RECORD_CGROUP after that record, which takes effect
 * at @time. @old is what last had its tid, @parent is the thread that forks, and @leader the main
 * thread of that; any may be NULL. The result points to the strings of the arguments.
 */
struct thread_info thread_info_after(const struct record *record, u64 time,
				     const struct thread_info *old,
				     const struct thread_info *parent,
				     const struct thread_info *leader);

bool thread_info_equal(const struct thread_info *a, const struct thread_info *b);

/* A copy that holds its own strings, for free(). Returns NULL if memory ran out. */
struct thread_info *thread_info_copy(const struct thread_info *info);

/* The bytes of such a copy. */
size_t thread_info_size(const struct thread_info *info);

/* Does a RECORD_FORK create a process, and not just a thread? */
static inline bool fork_creates_process(const struct record *record)
{
	return record->pid == record->tid && record->pid != record->fork.parent_pid;
}

#endif
