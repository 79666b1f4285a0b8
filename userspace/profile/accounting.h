/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ledger takes the moments of a trace in time order, on one thread, and accounts for each: it
 * numbers samples, follows threads, keeps the health, and leaves the events that pass the filters.
 * That this stage is serial is what makes every result independent of the number of workers.
 */
#ifndef PROFILE_ACCOUNTING_H
#define PROFILE_ACCOUNTING_H

#include <tracedec/session.h>

#include "profile/counters.h"
#include "profile/health.h"
#include "profile/thread_states.h"

struct ledger {
	const struct tracedec_open_opts *filters;
	struct tracedec_status status;
	struct counters counters;
	struct coverage coverage;
	struct schedule schedule;
	struct health health;
	struct span_sink spans;
	u32 host_flags;
	bool imported;
	bool started;
	bool user_only;
	u64 number; /* of the last sample */
	u64 entered; /* moments */

	/* For the session to take. A sample of an idle CPU has no thread. */
	ARRAY(struct tracedec_event) events;
};

/* A ledger must not move afterwards. */
void ledger_init(struct ledger *ledger, const struct tracedec_open_opts *filters);
void ledger_free(struct ledger *ledger);

/* Takes note of the host, counters, losses and notes. Returns 0 or -ENOMEM. */
int ledger_side_band(struct ledger *ledger, const struct record *record);

int ledger_enter(struct ledger *ledger, const struct moment *moment, struct tracedec_error *err);

/* All before @time has been entered. */
void ledger_advance(struct ledger *ledger, u64 time);

/* Adds the spans that are still open to the events, as if they ended now. Returns 0 or -ENOMEM. */
int ledger_open_spans(struct ledger *ledger);

/* Fails if --event names no counter of the trace, and lists those that it has. */
int ledger_check_event(const struct ledger *ledger, struct tracedec_error *err);

/* The range that the filters leave, on the clock of the trace. */
u64 ledger_from(const struct ledger *ledger);
u64 ledger_until(const struct ledger *ledger);

/* Brings @ledger->status up to date. Returns 0 or -ENOMEM. */
int ledger_update_status(struct ledger *ledger);

#endif
