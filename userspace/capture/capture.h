/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's side of a recording: its events, a back end for each, and the side band. */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include <tracedec/record.h>

#include "capture/events/event.h"
#include "capture/backend/perf_rings.h"
#include "capture/uprobes/inheritance.h"

#define CPUS_PRESENT_PATH "/sys/devices/system/cpu/present"

/**
 * struct extra_event - an event beside the first, which records the scheduler too
 * @event: the event
 * @config: that of its back end
 * @backend: of the same kind as the first
 */
struct extra_event {
	struct event *event;
	struct capture_config config;
	struct backend *backend;
};

/**
 * struct capture - a zeroed one may be closed
 * @config: what the options came to
 * @backend: the one that was taken
 * @side_band: see side_band.h
 * @rate: of sampling
 * @events: the first event, and each that has replaced it; the last is the one that is sampled
 * @extras: the other events; it never moves
 * @nr_extras: entries in @extras
 * @inheritance: keeps uprobes in the targets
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
	struct extra_event *extras;
	size_t nr_extras;
	struct uprobe_inheritance inheritance;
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

/* Gives @config, which is a copy of the first event's, the ring that suits one of @nr_probes probes. */
void capture_configure_probe(struct capture_config *config, const struct tracedec_record_opts *opts,
			     size_t nr_probes);

/* Opens the side band, a back end and the events. Nothing is sampled until the back end starts. */
int capture_open(struct capture *capture, const struct tracedec_record_opts *opts,
		 struct tracedec_error *err);
void capture_close(struct capture *capture);

static inline const struct event *capture_event(const struct capture *capture)
{
	return capture->events.items[capture->events.count - 1];
}

/* The events are numbered from 0, which is capture_event(). */
static inline size_t capture_nr_events(const struct capture *capture)
{
	return 1 + capture->nr_extras;
}

static inline const struct event *capture_event_at(const struct capture *capture, size_t index)
{
	return index ? capture->extras[index - 1].event : capture_event(capture);
}

static inline struct backend *capture_backend_at(const struct capture *capture, size_t index)
{
	return index ? capture->extras[index - 1].backend : capture->backend;
}

/* These call the operation of struct backend_ops on the back end of each event. */
int capture_add_process(struct capture *capture, u32 pid, struct tracedec_error *err);
int capture_set_list(const struct capture *capture, u32 pid, u32 id,
		     const struct tracecap_list_walk *walk);
int capture_start(struct capture *capture, struct tracedec_error *err);
u64 capture_stop(struct capture *capture); /* returns the time at which the recording ends */
int capture_drain(struct capture *capture, struct record_queue *queue, struct tracedec_error *err);
void capture_release(struct capture *capture);

/* Whether a new process inherits perf events from its parent, so that it must not get them again. */
bool capture_is_inherited(const struct capture *capture);

/* The COUNTER_* of the event, as the back end samples it. */
u32 capture_event_flags(const struct capture *capture);

/* Adds a RECORD_COUNTER for each counter of each event. False if memory ran out. */
bool capture_add_counter_records(const struct capture *capture, struct record_queue *queue);

/* Replaces the event with a new cpu-clock. On failure the old one stays, if it can. */
int capture_fall_back(struct capture *capture, struct tracedec_error *err);

/* Reopens the events of CPUs that have been offline. Returns their number, or a negative errno. */
int capture_follow_hotplug(struct capture *capture, struct tracedec_error *err);

/*
 * Gives rings to the CPUs that have been added to the machine; capture_follow_hotplug() then opens
 * their events. Returns the first that cannot have them, or -1.
 */
int capture_add_cpus(struct capture *capture);

#endif
