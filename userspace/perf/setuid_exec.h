/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Noticing that the kernel has taken its perf events from a process.
 *
 * begin_new_exec() does that when the process gains privileges, or runs a file that it may not read,
 * and it reports an exit. The exec's COMM record is then followed by an EXIT record with no MMAP
 * between them, though every program that starts has been mapped.
 */
#ifndef PERF_SETUID_EXEC_H
#define PERF_SETUID_EXEC_H

#include "base/table.h"
#include "trace/record.h"

struct setuid_exec_watch {
	struct table execs; /* the processes that have had no mapping since their exec */
	char message[320];
};

void setuid_exec_init(struct setuid_exec_watch *watch);
void setuid_exec_free(struct setuid_exec_watch *watch);

/*
 * Takes the side band in time order. Returns 1 and sets @note to a warning, which is valid until the
 * next call, if @record is such an exit. Otherwise it returns 0 or -ENOMEM.
 */
int setuid_exec_check(struct setuid_exec_watch *watch, const struct record *record,
		      struct note_record *note);

#endif
