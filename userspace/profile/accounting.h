/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The accounting stage takes the decoded events of a trace in time order, on one thread. It numbers
 * the samples, follows the state of each thread, keeps the health, and passes on the events that
 * the filters select. Because this stage is serial, no result depends on the number of workers.
 */
#ifndef PROFILE_ACCOUNTING_H
#define PROFILE_ACCOUNTING_H

#include <tracedec/session.h>

#include "profile/counters.h"
#include "profile/event_filter.h"
#include "profile/health.h"
#include "profile/irq_pileup.h"
#include "profile/run_delays.h"
#include "profile/thread_states.h"

struct accounting {
	const struct tracedec_open_opts *filters;
	struct event_filter event_filter;
	struct tracedec_status status;
	struct counters counters;
	struct coverage coverage;
	struct thread_states thread_states;
	struct health health;
	struct irq_pileup irq_pileup;
	struct run_delays *run_delays; /* a view's, or NULL */
	struct span_sink spans;
	u64 realtime_at_zero; /* CLOCK_REALTIME when the trace's clock was 0; 0 if not known */
	u64 health_ns; /* in a live session, how long a warning is kept */
	u64 stacks_aged; /* when the counts of flawed stacks last started anew */
	u32 host_flags;
	bool has_cpus; /* a sample has given its CPU */
	bool imported;
	bool started;
	bool user_only;
	u64 number; /* of the last sample */
	u64 nr_decoded; /* decoded events */

	/* The output, which the session takes. A sample of an idle CPU has no thread. */
	ARRAY(struct tracedec_event) events;
};

/* An accounting stage must not move afterwards. */
void accounting_init(struct accounting *accounting, const struct tracedec_open_opts *filters);
void accounting_free(struct accounting *accounting);

/* Takes the records of the host, counters, losses and notes. Returns 0 or -ENOMEM. */
int accounting_side_band(struct accounting *accounting, const struct record *record);

int accounting_add(struct accounting *accounting, const struct decoded_event *decoded,
		   struct tracedec_error *err);

/* Tells the stage that every event before @time has been added. */
void accounting_advance(struct accounting *accounting, u64 time);

/* Adds the spans that are still open to the events, as if they ended now. Returns 0 or -ENOMEM. */
int accounting_open_spans(struct accounting *accounting);

/* Fails if --event names no counter of the trace, or if --cpu was given and no sample has a CPU. */
int accounting_check_filters(const struct accounting *accounting, struct tracedec_error *err);

/* Returns CLOCK_REALTIME at a time of the trace, or 0 if it is not known. */
u64 accounting_realtime(const struct accounting *accounting, u64 time);

/* These return the range that the filters select, on the clock of the trace. */
u64 accounting_from(const struct accounting *accounting);
u64 accounting_until(const struct accounting *accounting);

/* Brings @accounting->status up to date. Returns 0 or -ENOMEM. */
int accounting_update_status(struct accounting *accounting);

/* For a live session: the same, with only the warnings and losses after @from and up to @until. */
int accounting_status_of_range(struct accounting *accounting, u64 from, u64 until);

/* For a live session: forgets the warnings that are older than @accounting->health_ns. */
void accounting_expire_health(struct accounting *accounting);

#endif
