/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A kprobe or uprobe that is defined in tracefs, which makes it a tracepoint with a number.
 *
 * perf has PMUs that need no definition, but their events cannot be inherited: each fork reads the
 * name of the function or file again, from the memory of the process that forks. Only inherited
 * events put a uprobe into all targets, from their first instruction on, and into no other process.
 *
 * A definition does nothing by itself, and the events that use it end with their descriptors. So
 * that it too is gone after SIGKILL, a child process waits for the recorder to end, and removes it.
 */
#ifndef CAPTURE_EVENTS_DYNAMIC_EVENT_H
#define CAPTURE_EVENTS_DYNAMIC_EVENT_H

#include "capture/events/event.h"

/* Prepares @event->definition, for the probe of kind @spec->probe.kind. */
int dynamic_event_begin(struct event *event, const struct counter_spec *spec,
			struct tracedec_error *err);

/* Adds a site at @place, in the kernel's syntax. Returns the kernel's error, and formats none. */
int dynamic_event_add(struct dynamic_event *definition, const char *place,
		      const struct probe_spec *probe, const struct probe_site *site);

/* Sets the type and number of @spec, and the offset of its value. */
int dynamic_event_finish(struct event *event, struct counter_spec *spec,
			 struct tracedec_error *err);

/* How many hits of a kprobe, in any process, the kernel skipped because they came within another. */
u64 dynamic_event_missed(const struct dynamic_event *definition);

/* Takes NULL too. No event may use the definition any more. */
void dynamic_event_remove(struct dynamic_event *definition);

#endif
