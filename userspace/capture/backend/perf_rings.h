/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A perf ring on each CPU, and the perf events that write to those rings.
 *
 * Each ring belongs to an idle event of our own, so it outlives targets that exit, counters that
 * are swapped and CPUs that go offline. Every record carries its task and a CLOCK_MONOTONIC time.
 */
#ifndef CAPTURE_BACKEND_PERF_RINGS_H
#define CAPTURE_BACKEND_PERF_RINGS_H

#include "capture/backend/backend.h"
#include "perf/sample.h"

#define PERF_RINGS_ALL UINT32_MAX /* as a CPU or a tag */

/* Every event of a ring has these, so that its records can be ordered without knowing the event. */
#define PERF_RINGS_SAMPLE_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/**
 * struct perf_ring - the ring of one CPU
 * @fd: the event that owns it
 * @page: its mapping, or NULL if the CPU is not present
 * @tail: the position up to which it has been drained
 * @lost: records that found no room, according to PERF_RECORD_LOST
 * @lost_by_events: the same, according to read() on the events that have been stopped
 * @throttles: times that an event was throttled
 * @off_pmu_ns: the part of perf_rings_off_pmu() that closed events have left behind
 */
struct perf_ring {
	int fd;
	struct perf_event_mmap_page *page;
	u64 tail;
	u64 lost;
	u64 lost_by_events;
	u64 throttles;
	u64 off_pmu_ns;
};

struct perf_ring_event {
	int fd;
	u32 cpu;
	u32 tag;
};

/**
 * struct perf_rings - a zeroed one may be closed
 * @config: the CPUs and the kind of target
 * @target: the config's, unless its owner has had to widen that
 * @per_cpu: the ring of each CPU
 * @ring_size: bytes in each
 * @poll_fd: readable when a ring has grown by an eighth, until the next drain
 * @read_format: what read() gives
 * @events: the open events
 */
struct perf_rings {
	const struct capture_config *config;
	enum target_kind target;
	struct perf_ring *per_cpu;
	u64 ring_size;
	int poll_fd;
	const struct perf_rings *leader; /* whose @poll_fd tells of these rings too, or NULL */
	u64 read_format;
	ARRAY(struct perf_ring_event) events;
};

/*
 * Adds what @record says to @queue. Returns 0, -ENOMEM, or -EBADMSG. The record's body stays valid
 * until perf_rings_release().
 */
typedef int perf_ring_parse_fn(void *arg, const struct perf_record *record,
			       const struct perf_origin *origin, struct record_queue *queue);

/* Maps rings of @size, or as near to @least as the limit on locked memory demands. */
int perf_rings_open(struct perf_rings *rings, const struct capture_config *config, u64 size,
		    u64 least, struct tracedec_error *err);
void perf_rings_close(struct perf_rings *rings);

/* Opens the ring of a CPU that was not present, if @rings are open. Returns 0 or a negative errno. */
int perf_rings_add_cpu(struct perf_rings *rings, u32 cpu);

/* Makes the rings of @other wake the poll_fd of @rings too. */
int perf_rings_join(struct perf_rings *rings, struct perf_rings *other, struct tracedec_error *err);

/**
 * struct perf_ring_source - events to open
 * @attr: the event; perf_rings_attach() adds what the rings need, and inheritance
 * @tag: for perf_rings_detach()
 * @cpus: the CPUs that have the event, or NULL for all
 * @only_cpu: one CPU, or PERF_RINGS_ALL
 * @target: TARGET_PROCESSES for the thread @tid and its future children
 * @tid: see @target
 * @filter: for a tracepoint, in the syntax of ftrace; or NULL
 */
struct perf_ring_source {
	struct perf_event_attr attr;
	u32 tag;
	const bool *cpus;
	u32 only_cpu;
	enum target_kind target;
	u32 tid;
	const char *filter;
};

/* Opens an event on each CPU. Returns 0, or what perf_event_open() did; some may then be open. */
int perf_rings_attach(struct perf_rings *rings, const struct perf_ring_source *source);
void perf_rings_detach(struct perf_rings *rings, u32 tag, u32 cpu);

void perf_rings_enable(struct perf_rings *rings);

/* Disables every event for good, and settles the count of lost records. */
void perf_rings_stop(struct perf_rings *rings);

static inline u64 perf_rings_lost(const struct perf_rings *rings, u32 cpu)
{
	return max(rings->per_cpu[cpu].lost, rings->per_cpu[cpu].lost_by_events);
}

/* Adds to each CPU's @status the time for which its events were enabled, but not on the PMU. */
void perf_rings_off_pmu(struct perf_rings *rings, struct cpu_status *status);

/* Passes each record up to the queue's limit to @parse; losses and throttling are only counted. */
int perf_rings_drain(struct perf_rings *rings, struct record_queue *queue,
		     perf_ring_parse_fn *parse, void *arg, struct tracedec_error *err);
void perf_rings_release(struct perf_rings *rings);

#endif
