/* SPDX-License-Identifier: GPL-2.0-only */
/* perf_event_open(), retried with other attributes after the errors that allow it. */
#ifndef CAPTURE_EVENTS_PERF_EVENT_OPEN_H
#define CAPTURE_EVENTS_PERF_EVENT_OPEN_H

#include <linux/perf_event.h>

/* Opens an event of no group, as near to @attr as the kernel allows. Returns an fd or -errno. */
int perf_event_open_retrying(struct perf_event_attr attr, int pid, int cpu, unsigned long flags);

#endif
