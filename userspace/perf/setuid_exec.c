// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "base/utf8.h"
#include "perf/setuid_exec.h"

struct recent_exec {
	u32 pid;
	char comm[TRACECAP_COMM_LEN];
};

void setuid_exec_init(struct setuid_exec_watch *watch)
{
	watch->execs = TABLE(struct recent_exec, pid);
}

void setuid_exec_free(struct setuid_exec_watch *watch)
{
	table_free(&watch->execs);
}

static void describe(struct setuid_exec_watch *watch, const struct recent_exec *exec,
		     struct note_record *note)
{
	snprintf(
		watch->message, sizeof(watch->message),
		"%s (%u) and its children were not sampled after its exec: the kernel takes perf "
		"events from a program that is set-user-ID, is set-group-ID, has file capabilities "
		"or cannot be read; record as root with the bpf or kmod back end, or with -a",
		exec->comm, exec->pid);
	utf8_sanitize(watch->message);
	*note = (struct note_record){ "samples-missing", watch->message };
}

int setuid_exec_check(struct setuid_exec_watch *watch, const struct record *record,
		      struct note_record *note)
{
	struct recent_exec *exec;
	bool detached;

	if (record->type == RECORD_THREAD && record->thread.change == THREAD_EXEC) {
		exec = table_add(&watch->execs, &record->pid);
		if (!exec)
			return -ENOMEM;
		snprintf(exec->comm, sizeof(exec->comm), "%s", record->thread.comm);
		return 0;
	}
	/* The mappings may be among the lost records. */
	if (record->type == RECORD_LOSS &&
	    (record->loss.cause == LOSS_SIDE_BAND || record->loss.cause == LOSS_SAMPLES))
		table_free(&watch->execs);
	if (record->type != RECORD_MAP && record->type != RECORD_EXIT)
		return 0;
	exec = table_find(&watch->execs, &record->pid);
	/* The other threads of a process end before its exec, but may report that later. */
	if (!exec || record->tid != record->pid)
		return 0;
	detached = record->type == RECORD_EXIT;
	if (detached)
		describe(watch, exec, note);
	table_remove(&watch->execs, exec);
	return detached;
}
