/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's side of a recording: a back end, the event that it samples, and the side band. */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include <tracedec/record.h>

#include "capture/events/event.h"
#include "capture/backend/perf_rings.h"

#define CPUS_PRESENT_PATH "/sys/devices/system/cpu/present"

/**
 * struct capture - a zeroed one may be closed
 * @config: what the options came to
 * @backend: the one that was taken
 * @side_band: see sideband.h
 * @rate: of sampling
 * @events: each one that has been sampled; the last still is
 * @named: the user chose the event
 * @nr_counters: ids given out
 * @hotplug_ids: for each CPU, a number that changes when it goes offline or comes online
 * @targets_lost: processes that could not be attached to, since the watchdog last took this count
 * @present: behind the config's
 * @sampled_cpus: whether each CPU is to be sampled, or NULL if all are
 * @cgroup_path: the directory of the target, if that is a cgroup
 * @bpf_refused: why "auto" did not take the BPF back end, or ""
 * @module_refused: why it did not take a module that is loaded, or ""
 * @no_cycles: why a PMU that exists is not used, or NULL
 */
struct capture {
	struct capture_config config;
	struct backend *backend;
	struct perf_rings side_band;
	struct event_rate rate;
	ARRAY(struct event *) events;
	bool named;
	u32 nr_counters;
	u64 targets_lost;
	u64 *hotplug_ids;
	bool *present;
	bool *sampled_cpus;
	char *cgroup_path;
	struct tracedec_error bpf_refused;
	struct tracedec_error module_refused;
	const char *no_cycles;
};

/* Checks the options, and sets @config from them. */
int capture_configure(struct capture *capture, const struct tracedec_record_opts *opts,
		      struct tracedec_error *err);

/* Opens the side band, a back end and the event. Nothing is sampled until the back end starts. */
int capture_open(struct capture *capture, const struct tracedec_record_opts *opts,
		 struct tracedec_error *err);
void capture_close(struct capture *capture);

static inline const struct event *capture_event(const struct capture *capture)
{
	return capture->events.items[capture->events.count - 1];
}

/* The COUNTER_* of the event, as the back end samples it. */
u32 capture_event_flags(const struct capture *capture);

/* Adds a RECORD_COUNTER for each counter of the event. False if memory ran out. */
bool capture_add_counter_records(const struct capture *capture, struct record_queue *queue);

/* Replaces the event with a new cpu-clock. On failure the old one stays, if it can. */
int capture_fall_back(struct capture *capture, struct tracedec_error *err);

/* Reopens the events of CPUs that have been offline. Returns their number, or a negative errno. */
int capture_follow_hotplug(struct capture *capture, struct tracedec_error *err);

/* A CPU that has been added to the machine since the start, and so has no ring; or -1. */
int capture_added_cpu(const struct capture *capture);

#endif
