/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The processes of a recording: attaching to them, and knowing whose mappings the trace has.
 *
 * The side band reports only changes. A process that it has not followed from its start, because
 * it was there first, joined the cgroup later, or lost records, is read from /proc when it is next
 * met.
 */
#ifndef CAPTURE_TARGETS_TARGETS_H
#define CAPTURE_TARGETS_TARGETS_H

#include <poll.h>

#include "base/sysfile.h"
#include "base/table.h"
#include "capture/capture.h"

/**
 * struct targets - a zeroed one may be freed
 * @capture: what records them
 * @known: of struct target
 * @named: pidfds of the processes that the user named, until they end
 * @any_named: there were some
 * @filter_events: the back end samples all processes, though only some are targets
 * @proc_usable: /proc is that of our PID namespace
 * @scan: what has just been read from /proc, for the caller to write and clear
 * @unmapped: holes in address spaces, which wait until the recording has reached @unmapped_at
 * @unmapped_at: when they were read
 */
struct targets {
	struct capture *capture;
	struct table known;
	ARRAY(struct pollfd) named;
	bool any_named;
	bool filter_events;
	bool proc_usable;
	struct record_queue scan;
	struct record_queue unmapped;
	u64 unmapped_at;
};

/* Attaches to the targets, or to the process @command, and describes those that run in @queue. */
int targets_attach(struct targets *targets, struct capture *capture,
		   const struct tracedec_record_opts *opts, u32 command, struct record_queue *queue,
		   struct tracedec_error *err);
void targets_free(struct targets *targets);

/* Appends the processes in a cgroup and below it. Returns 0, or a negative errno value. */
int targets_list_cgroup(const char *path, struct id_list *pids);

/* Is a side-band record about a target, or about the recording itself? */
bool targets_match(struct targets *targets, const struct record *record);

/* With @filter_events: is a sample, or the half of a switch that perf reports, a target's? */
bool targets_own_event(const struct targets *targets, const struct record *event);

/* Looks at each record in turn, and fills @scan if that needs it. False if memory ran out. */
bool targets_update(struct targets *targets, const struct record *record);

/* The side band has lost records, so each process must be read from /proc again. */
void targets_invalidate(struct targets *targets);

/* Gives a new event to every target, on a back end whose counters belong to tasks. */
void targets_reattach(struct targets *targets);

/* Forgets the processes that are gone. */
void targets_prune(struct targets *targets);

/*
 * No record tells of munmap(), so this reads the holes in the address space of each process that has
 * made at least @new_maps mappings since the last time. The second adds them to @queue when their
 * time has come. Both return false if memory ran out.
 */
bool targets_find_unmapped(struct targets *targets, u32 new_maps);
bool targets_queue_unmapped(struct targets *targets, struct record_queue *queue);

/* Were processes named, and have all of them ended? */
bool targets_ended(struct targets *targets);

#endif
