/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The policy for the hits of a probe, which the module and the BPF programs both compile.
 *
 * The kernel passes every hit on, and the rate is applied here, after the target filter. As a ring
 * fills up, hits first lose their snapshots, as all samples do. In its last eighth they lose the rest
 * of their stacks, and those of one thread are merged into one record, so the totals stay exact. A hit
 * is lost only if threads alternate so often that the merged records fill the ring too.
 */
#ifndef TRACECAP_HITS_H
#define TRACECAP_HITS_H

#include "policy.h"

/**
 * struct hit_state - what one CPU keeps between the hits of a probe
 * @hits: in targets, since the last sample
 * @next_time: at a frequency, when the next sample is due
 * @merged: the record that is being summed, if its count is not zero. The ring has room for it.
 */
struct hit_state {
	__u64 hits;
	__u64 next_time;
	struct tracecap_hit merged;
};

/*
 * Counts a hit. Returns how many it stands for, or zero if it is no sample. Samples are @interval
 * nanoseconds apart or, if that is zero, @period hits.
 */
static __always_inline __u64 hit_period(struct hit_state *state, __u64 period, __u64 interval,
					__u64 now)
{
	__u64 hits = ++state->hits;

	if (interval ? now < state->next_time : hits < period)
		return 0;
	state->next_time = now + interval;
	state->hits = 0;
	return hits;
}

/* The value in the low @size bytes of @bits. A negative one, such as an error code, counts as zero. */
static __always_inline __u64 hit_value(__u64 bits, __u32 size, bool is_signed)
{
	__u32 unused = 64 - 8 * size;

	if (!size || (is_signed && (__s64)(bits << unused) < 0))
		return 0;
	return bits << unused >> unused;
}

static __always_inline bool hit_room_for_stack(__u64 room, __u64 ring_size)
{
	return room >= ring_size / 8 + 2 * sizeof(struct tracecap_hit) + STACK_MAX_CHAINS_SIZE;
}

enum hit_action {
	HIT_WRITE, /* with its stack */
	HIT_MERGE,
	HIT_LOSE,
};

/* What to do with @hit if the ring has @room. Sets @flush if the merged record is to be written first. */
static __always_inline enum hit_action hit_action(const struct hit_state *state,
						  const struct tracecap_hit *hit, __u64 room,
						  __u64 ring_size, bool *flush)
{
	const struct tracecap_hit *merged = &state->merged;

	*flush = merged->count;
	if (hit_room_for_stack(room, ring_size))
		return HIT_WRITE;
	if (merged->count && merged->count < 0xffffffffU &&
	    merged->sample.header.tid == hit->sample.header.tid) {
		*flush = false;
		return HIT_MERGE;
	}
	if (room >= 2 * sizeof(*hit))
		return HIT_MERGE;
	*flush = false;
	return HIT_LOSE;
}

static __always_inline void hit_merge(struct hit_state *state, const struct tracecap_hit *hit)
{
	struct tracecap_hit *merged = &state->merged;

	if (!merged->count) {
		*merged = *hit;
		merged->sample.header.size = sizeof(*merged);
		return;
	}
	merged->sample.period += hit->sample.period;
	merged->value += hit->value;
	merged->count++;
}

#endif
