/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The watchdog turns a back end's totals into loss records, and notices when sampling has stopped.
 *
 * A PMU that another driver or a hypervisor has taken reports nothing at all. The only sign is a
 * CPU that the kernel's own accounting calls busy, and whose counter does not overflow.
 */
#ifndef CAPTURE_WATCHDOG_WATCHDOG_H
#define CAPTURE_WATCHDOG_WATCHDOG_H

#include "capture/capture.h"

#define WATCHDOG_INTERVAL_NS (100 * NSEC_PER_MSEC)

struct watchdog;

/**
 * struct watchdog_report - what a check has found
 * @lost: by cause, since the last check
 * @losing: the last event that lost samples or snapshots, or NULL
 * @silent: the number of CPUs that have just been found silent
 * @silent_cpu: the first of them
 * @silent_ns: how long that one has been busy without an overflow
 * @off_pmu: its counter was kept off the PMU
 */
struct watchdog_report {
	u64 lost[NR_LOSS_CAUSES];
	const struct event *losing;
	u32 silent;
	u32 silent_cpu;
	u64 silent_ns;
	bool off_pmu;
};

/* NULL if memory ran out. */
struct watchdog *watchdog_new(struct capture *capture, u64 now);
void watchdog_free(struct watchdog *watchdog);

/* Sets the thread that last ran on a CPU. Counters of tasks are judged by that thread's CPU time. */
void watchdog_set_current(struct watchdog *watchdog, u32 cpu, u32 pid, u32 tid);

/*
 * Takes the switches in time order, and counts the threads that leave a CPU which they were not seen
 * to get: a kernel may skip a tracepoint and count nothing. False if memory ran out.
 */
bool watchdog_track_switch(struct watchdog *watchdog, const struct record *record);

/* Adds a RECORD_LOSS to @queue for each loss since the last check. False if memory ran out. */
bool watchdog_check(struct watchdog *watchdog, struct record_queue *queue,
		    struct watchdog_report *report);

/* The counters are new. Records what each CPU missed until now; false if memory ran out. */
bool watchdog_restart(struct watchdog *watchdog, struct record_queue *queue);

#endif
