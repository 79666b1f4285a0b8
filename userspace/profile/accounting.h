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
#include "profile/health.h"
#include "profile/thread_states.h"

struct accounting {
	const struct tracedec_open_opts *filters;
	struct tracedec_status status;
	struct counters counters;
	struct coverage coverage;
	struct thread_states thread_states;
	struct health health;
	struct span_sink spans;
	u32 host_flags;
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

/* Fails if --event names no counter of the trace, and lists those that it has. */
int accounting_check_event(const struct accounting *accounting, struct tracedec_error *err);

/* These return the range that the filters select, on the clock of the trace. */
u64 accounting_from(const struct accounting *accounting);
u64 accounting_until(const struct accounting *accounting);

/* Brings @accounting->status up to date. Returns 0 or -ENOMEM. */
int accounting_update_status(struct accounting *accounting);

#endif
