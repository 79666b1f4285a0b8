/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The budget for the stacks of waits and wakers. The module and the BPF programs both compile it.
 *
 * A stack costs as much as a hundred bare switch records, so each CPU grants stacks at a fixed
 * rate, from a leaky bucket that allows a burst. The debt is the time that the bucket needs to drain.
 * First come, first served would give all stacks to the threads that switch most, whose waits are
 * the shortest. So the less often a thread asks, the higher its limit on the debt is. Busy threads
 * hold the debt at their own limit, which leaves room above it for every slower thread.
 */
#ifndef TRACECAP_WAIT_BUDGET_H
#define TRACECAP_WAIT_BUDGET_H

#include "policy.h"

#define BUDGET_SLOTS 1024
#define BUDGET_BURST_NS 120000000ULL /* the debt that any thread may run up */
#define BUDGET_CLASS_NS 30000000ULL /* how much more each slower class of threads may */
#define BUDGET_CLASSES 5
#define BUDGET_FASTEST_COST 4 /* a factor for the fastest class, whose waits add up to little */
#define BUDGET_LONGEST_GAP (1U << 20) /* about a second */

/* When a thread last asked for a stack, and a moving average of the gaps, in units of 1,024 ns. */
struct request_rate {
	__u32 last;
	__u32 mean_gap;
};

/**
 * struct wait_budget - the state of one CPU, which starts as zeros
 * @paid_at: the time at which the stacks that were granted so far will have been paid for
 * @waits: by thread id, the requests for a thread's own stack
 * @wakers: likewise, those for the stacks of its wakers
 */
struct wait_budget {
	__u64 paid_at;
	struct request_rate waits[BUDGET_SLOTS];
	struct request_rate wakers[BUDGET_SLOTS];
};

/* The nanoseconds that a stack costs if @per_second, which is not zero, may be taken. */
static __always_inline __u32 wait_budget_cost(__u32 per_second)
{
	return 1000000000U / per_second;
}

static __always_inline __u32 update_mean_gap(struct request_rate *rate, __u64 now)
{
	__u32 gap = (__u32)(now >> 10) - rate->last, mean = rate->mean_gap;

	mean += (gap < BUDGET_LONGEST_GAP ? gap : BUDGET_LONGEST_GAP) / 4 - mean / 4;
	rate->last = now >> 10;
	rate->mean_gap = mean;
	return mean;
}

/* Whether the thread @tid gets the stack of its wait or, with @waker, the stack of its waker. */
static __always_inline bool wait_budget_take(struct wait_budget *budget, __u64 cost, __u32 tid,
					     bool waker, __u64 now)
{
	__u64 step = cost > BUDGET_CLASS_NS ? cost : BUDGET_CLASS_NS, allowed = BUDGET_BURST_NS;
	struct request_rate *rates = waker ? budget->wakers : budget->waits;
	__u32 gap;

	if (!cost)
		return true;
	/* The classes start at about 30 and 250 microseconds, and 2, 16 and 130 milliseconds. */
	gap = update_mean_gap(&rates[tid % BUDGET_SLOTS], now) >> 5;
	if (!gap)
		cost *= BUDGET_FASTEST_COST;
	for (; gap && allowed < BUDGET_BURST_NS + BUDGET_CLASSES * step; gap >>= 3)
		allowed += step;

	if (budget->paid_at > now + allowed)
		return false;
	budget->paid_at = (budget->paid_at > now ? budget->paid_at : now) + cost;
	return true;
}

#endif
