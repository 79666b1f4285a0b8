/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeping an inherited uprobe in each process for as long as that lives.
 *
 * When a CPU switches between two tasks that inherited the same perf events, the kernel swaps their
 * events in place of switching them: perf_event_context_sched_out(). But a uprobe's event stays tied to
 * the task that it was made for, and when it ends, the breakpoints are taken out of that task's
 * memory. So a child that exits can end the probe in its parent.
 *
 * Since Linux 6.12 there is no swap if an inherited event has PERF_SAMPLE_READ. Before, each process
 * gets one more event that is not inherited, as soon as the recorder has seen its fork.
 */
#ifndef CAPTURE_UPROBES_INHERITANCE_H
#define CAPTURE_UPROBES_INHERITANCE_H

#include "capture/backend/backend.h"

struct held_event {
	int fd;
	u32 pid;
};

/**
 * struct uprobe_inheritance - a zeroed one has no uprobes, and does nothing
 * @uprobes: those that are opened on threads
 * @held: the events that keep them there
 * @follows_forks: the kernel is older than 6.12
 */
struct uprobe_inheritance {
	ARRAY(const struct counter_spec *) uprobes;
	ARRAY(struct held_event) held;
	bool follows_forks;
};

/* These return 0 or what perf_event_open() did. The first is for a target that the recorder attaches to. */
int uprobe_inheritance_add_process(struct uprobe_inheritance *inheritance, u32 pid,
				   bool before_exec);
int uprobe_inheritance_side_band(struct uprobe_inheritance *inheritance,
				 const struct record *record);

/* The longest time that the recorder may leave the side band unread. */
static inline u64 uprobe_inheritance_drain_interval(const struct uprobe_inheritance *inheritance)
{
	return inheritance->follows_forks ? 2 * NSEC_PER_MSEC : UINT64_MAX;
}

void uprobe_inheritance_free(struct uprobe_inheritance *inheritance);

#endif
