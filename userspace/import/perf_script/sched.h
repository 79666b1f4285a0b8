/* SPDX-License-Identifier: GPL-2.0-only */
/* The scheduler's lines in perf script text. */
#ifndef IMPORT_PERF_SCRIPT_SCHED_H
#define IMPORT_PERF_SCRIPT_SCHED_H

#include "import/perf_script/header.h"

/* A thread that has exited is ":-1" in its last switch. This takes who it is from the details. */
void script_sched_identify(struct script_header *header);

/*
 * If the line reports a switch or a wake-up, turns @record into one. @record comes with the line's
 * thread and time. @next_comm is set to the name of a thread that is switched to.
 */
bool script_sched_parse(const struct script_header *header, struct record *record,
			struct strview *next_comm);

#endif
