/* SPDX-License-Identifier: GPL-2.0-only */
/* Acting on the health of a capture: warning the user, replacing the event, following hotplug. */
#ifndef CAPTURE_WATCHDOG_SUPERVISOR_H
#define CAPTURE_WATCHDOG_SUPERVISOR_H

#include "capture/targets/targets.h"
#include "capture/watchdog/watchdog.h"

/**
 * struct supervisor - set up by the recorder, which owns all that it points to
 * @capture: what is watched
 * @targets: its processes
 * @watchdog: set when the recording starts
 * @queue: takes notes, losses and new counters
 * @notify: the caller's callback for warnings, or NULL
 * @notify_arg: passed to @notify
 * @start: when sampling began
 * @checked: when the watchdog last ran
 * @samples_lost: the total so far
 * @warned: a bit for each cause of loss that the user has been told of
 * @warned_of_cpu: the user has been warned of a CPU that was added
 */
struct supervisor {
	struct capture *capture;
	struct targets *targets;
	struct watchdog *watchdog;
	struct record_queue *queue;
	void (*notify)(const char *code, const char *message, void *arg);
	void *notify_arg;
	u64 start;
	u64 checked;
	u64 samples_lost;
	u32 warned;
	bool warned_of_cpu;
};

/* Passes a warning to the caller's callback, if there is one. */
void supervisor_notify(const struct supervisor *supervisor, const char *code, const char *message);

/* Warns of everything that was asked of the capture and that it cannot do. */
int supervisor_report_limits(struct supervisor *supervisor, struct tracedec_error *err);

/* Checks up to the queue's limit. The @last check, after the capture has stopped, only counts. */
int supervisor_check(struct supervisor *supervisor, bool last, struct tracedec_error *err);

#endif
