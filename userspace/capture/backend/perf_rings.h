/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A tap: a perf ring on each CPU, and the perf events that write to them.
 *
 * Each ring belongs to an idle event of our own, so it outlives targets that exit, counters that
 * are swapped and CPUs that go offline. Every record carries its task and a CLOCK_MONOTONIC time.
 */
#ifndef CAPTURE_BACKEND_PERF_RINGS_H
#define CAPTURE_BACKEND_PERF_RINGS_H

#include "base/cursor.h"
#include "capture/backend/backend.h"

#define TAP_ALL UINT32_MAX /* as a CPU or a tag */

/**
 * struct tap_ring - the ring of one CPU
 * @fd: the event that owns it
 * @page: its mapping, or NULL if the CPU is not present
 * @tail: the position up to which it has been drained
 * @lost: records that found no room, as the ring tells when it next has some
 * @lost_by_events: the same, as told by the events that have been stopped
 * @throttles: times that an event was throttled
 * @off_pmu_ns: the part of tap_off_pmu() that closed events have left behind
 */
struct tap_ring {
	int fd;
	struct perf_event_mmap_page *page;
	u64 tail;
	u64 lost;
	u64 lost_by_events;
	u64 throttles;
	u64 off_pmu_ns;
};

struct tap_event {
	int fd;
	u32 cpu;
	u32 tag;
};

/**
 * struct tap - a zeroed one may be closed
 * @config: the CPUs and the kind of target
 * @target: the config's, unless its owner has had to widen that
 * @rings: one for each CPU
 * @ring_size: bytes in each
 * @poll_fd: readable when a ring has grown by an eighth, until the next drain
 * @read_format: what read() gives
 * @events: the open events
 */
struct tap {
	const struct capture_config *config;
	enum target_kind target;
	struct tap_ring *rings;
	u64 ring_size;
	int poll_fd;
	u64 read_format;
	ARRAY(struct tap_event) events;
};

/* A perf record. In a sample, @body starts after the time. */
struct tap_record {
	u32 type;
	u16 misc;
	u32 cpu;
	u32 pid;
	u32 tid;
	u64 time;
	struct cursor body;
};

/* Returns 0, -ENOMEM, or -EBADMSG. What @record points to stays valid until tap_release(). */
typedef int tap_parse_fn(void *arg, struct tap_record *record, struct round *round);

/* Maps rings of @size, or as near to @least as the limit on locked memory demands. */
int tap_open(struct tap *tap, const struct capture_config *config, u64 size, u64 least,
	     struct tracedec_error *err);
void tap_close(struct tap *tap);

/* Makes the rings of @other wake those who poll @tap. */
int tap_join(struct tap *tap, const struct tap *other, struct tracedec_error *err);

/**
 * struct tap_source - events to open
 * @attr: the event; the tap sets what its rings need, and inheritance
 * @tag: for tap_detach()
 * @cpus: the CPUs that have the event, or NULL for all
 * @only_cpu: one CPU, or TAP_ALL
 * @target: TARGET_PROCESSES for the thread @tid and its future children
 * @tid: see @target
 */
struct tap_source {
	struct perf_event_attr attr;
	u32 tag;
	const bool *cpus;
	u32 only_cpu;
	enum target_kind target;
	u32 tid;
};

/* Opens an event on each CPU. Returns 0, or what perf_event_open() did; some may then be open. */
int tap_attach(struct tap *tap, const struct tap_source *source);
void tap_detach(struct tap *tap, u32 tag, u32 cpu);

void tap_enable(struct tap *tap);

/* Disables every event for good, and settles the count of lost records. */
void tap_stop(struct tap *tap);

static inline u64 tap_lost(const struct tap *tap, u32 cpu)
{
	return max(tap->rings[cpu].lost, tap->rings[cpu].lost_by_events);
}

/* Adds to each CPU's @status the time for which its events were enabled, but not on the PMU. */
void tap_off_pmu(struct tap *tap, struct cpu_status *status);

/* Hands each record up to the round's limit to @parse; losses and throttling are only counted. */
int tap_drain(struct tap *tap, struct round *round, tap_parse_fn *parse, void *arg,
	      struct tracedec_error *err);
void tap_release(struct tap *tap);

#endif
