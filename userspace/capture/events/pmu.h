/* SPDX-License-Identifier: GPL-2.0-only */
/* PMU/TERMS/, an event that is spelled in the terms that its PMU describes in sysfs. */
#ifndef CAPTURE_EVENTS_PMU_H
#define CAPTURE_EVENTS_PMU_H

#include "capture/events/event.h"

/* Fills in @spec from the name of @event, up to its last slash. */
int pmu_parse(struct event *event, const struct event_request *request, struct counter_spec *spec,
	      struct tracedec_error *err);

/* Visits the named events of the PMUs that can sample. */
int pmu_list(struct event_visitor *visitor, const char *pmu_directory);

#endif
