/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads processes that are older than the side band from /proc, as side-band records. */
#ifndef CAPTURE_TARGETS_PROC_H
#define CAPTURE_TARGETS_PROC_H

#include "base/sysfile.h"
#include "capture/record_queue.h"

/* Part of /proc/PID/task/TID/stat. Times are in nanoseconds, but as coarse as a tick. */
struct proc_stat {
	char comm[64];
	char state;
	u32 parent;
	u32 cpu;
	u64 user_ns;
	u64 system_ns;
	u64 start_ns; /* on CLOCK_BOOTTIME */
	u64 start_stack;
};

static inline bool proc_is_dead(const struct proc_stat *stat)
{
	return stat->state == 'Z' || stat->state == 'X';
}

/* Does /proc show our own PID namespace? */
bool proc_is_ours(void);

/* Fails if it does not. */
int proc_need_ours(struct tracedec_error *err);

/* Is this process in another namespace than the one that the kernel started with? */
bool proc_in_pid_namespace(void);
bool proc_in_user_namespace(void);

/* False if the thread is gone. */
bool proc_stat(u32 pid, u32 tid, struct proc_stat *stat);

/* The process that a thread belongs to, or 0 if it is gone. */
u32 proc_process_of(u32 tid);

/* Lists the threads of a process; a command that waits for its exec has one. -ESRCH if it is gone. */
int proc_list_threads(u32 pid, bool before_exec, struct id_list *tids);

/* 0 if the process is gone. */
size_t proc_count_threads(u32 pid);

/* Takes a line of /proc/PID/maps. The path is left in @line, and the kind is not set. */
bool proc_parse_map(char *line, struct map_record *map, int *protection);

/* Adds a process's threads and mappings, at time 0. False if memory ran out. */
bool proc_scan(u32 pid, struct record_queue *queue);

/* Adds a RECORD_UNMAP, at time 0, for each hole between its mappings. False if memory ran out. */
bool proc_scan_unmapped(u32 pid, struct record_queue *queue);

#define PROC_COMMAND_SIZE 4096

/*
 * Reads the command line of a process. Returns false if it has none, if this user may not see it,
 * or if the process is no longer called @comm and so may have run another program since.
 */
bool proc_command_line(u32 pid, const char *comm, char text[PROC_COMMAND_SIZE]);

#endif
