/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Who had what mapped, and when: the threads and address spaces of a trace over time.
 *
 * The reading thread applies the side band while workers ask about earlier times. A record never
 * takes effect at or before a time that has been sealed, so an answer does not depend on how far
 * the reader has run ahead.
 */
#ifndef PROCESS_PROCESS_TABLE_H
#define PROCESS_PROCESS_TABLE_H

#include "process/address_space.h"

struct process_table;

/**
 * struct task - a thread at some time; what it points to lives until the next process_table_expire()
 * @comm: its name, or NULL if the side band has not told of it
 * @process_comm: the name of its main thread, or NULL
 * @command: the command line of its process, or NULL
 * @cgroup: the path of its cgroup, or NULL
 * @space: its address space, or NULL
 * @pid: its process, or ID_UNKNOWN
 * @start: when it was created; 0 if before the trace
 * @process_start: the same for its process
 * @from: all this holds from this time
 * @until: and before this one, among the times that have been sealed
 */
struct task {
	const char *comm;
	const char *process_comm;
	const char *command;
	const char *cgroup;
	const struct address_space *space;
	u32 pid;
	u64 start;
	u64 process_start;
	u64 from;
	u64 until;
};

/* For the reading thread. */
struct process_table *process_table_new(struct image_store *images);
void process_table_free(struct process_table *process_table);

/* Applies a side-band record, and sets *@time to when it takes effect. Ignores other types. */
int process_table_apply(struct process_table *process_table, const struct record *record,
			u64 *time);

/* Workers may now ask about times up to @time. */
void process_table_seal(struct process_table *process_table, u64 time);

/* Frees what ended before @time. No worker may be running, or keep a task, layout or mapping. */
void process_table_expire(struct process_table *process_table, u64 time);

/* The space that @pid had at @time, or NULL if that has expired. */
const struct address_space *process_table_space(struct process_table *process_table, u32 pid,
						u64 time);

/* Threads, spaces and mappings in memory. */
size_t process_table_count(struct process_table *process_table);

/* For any thread. @pid may be ID_UNKNOWN. */
void process_table_task(struct process_table *process_table, u32 pid, u32 tid, u64 time,
			struct task *task);
int process_table_layout(struct process_table *process_table, const struct address_space *space,
			 u64 time, struct layout *layout);

/* The kernel's symbols, and for an imported trace its modules, are spaces too. */
const struct address_space *process_table_kernel_symbols(const struct process_table *process_table);
const struct address_space *process_table_kernel_modules(const struct process_table *process_table);

#endif
