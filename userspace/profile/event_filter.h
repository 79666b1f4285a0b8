/* SPDX-License-Identifier: GPL-2.0-only */
/* Selecting events by their CPU and by the functions in their stack: --cpu, --focus and --ignore. */
#ifndef PROFILE_EVENT_FILTER_H
#define PROFILE_EVENT_FILTER_H

#include <regex.h>
#include <tracedec/session.h>

#include "base/array.h"
#include "base/error.h"
#include "base/table.h"

/* A zeroed one selects everything. */
struct event_filter {
	bool *cpus; /* MAX_CPUS of them, or NULL for all */
	regex_t *patterns; /* those of --focus, then those of --ignore */
	size_t nr_patterns;
	size_t nr_focus;
	struct table names; /* what each interned name matched; clear it before a sweep */
};

/* Call event_filter_free() even after a failure. It keeps no pointer into @opts. */
int event_filter_init(struct event_filter *filter, const struct tracedec_open_opts *opts,
		      struct tracedec_error *err);
void event_filter_free(struct event_filter *filter);

/* @stack may be NULL. */
bool event_filter_selects_stack(struct event_filter *filter, const struct tracedec_stack *stack);

/* @cpu is -1 if it is not known. */
static inline bool event_filter_selects_cpu(const struct event_filter *filter, s32 cpu)
{
	return !filter->cpus || (cpu >= 0 && filter->cpus[cpu]);
}

static inline bool event_filter_selects(struct event_filter *filter, s32 cpu,
					const struct tracedec_stack *stack)
{
	return event_filter_selects_cpu(filter, cpu) &&
	       (!filter->nr_patterns || event_filter_selects_stack(filter, stack));
}

#endif
