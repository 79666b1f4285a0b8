/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Counting the samples that the kernel withholds.
 *
 * While bpf_prog_active is raised on a CPU, as it is during a system call on a BPF map and in the
 * program of a kprobe, bpf_overflow_handler() drops each overflow and counts nothing. The
 * tracepoints of hrtimers still run then, so a clock's losses are counted one by one; beside a
 * probe of our own, the sample is taken from there instead. The losses of a
 * hardware counter show at its next overflow, by which it has advanced several periods.
 */
#ifndef BPF_WITHHELD_H
#define BPF_WITHHELD_H

#include "arch.h"

/* A counter runs on for a while after it has overflowed, which hides a shorter period. */
#define MIN_CHECKED_PERIOD 100000

/* Returns how many overflows of a hardware counter were withheld since the last call. */
static __always_inline __u64 missed_overflows(struct overflow *ctx, struct withheld *state)
{
	__u64 period = ctx->period, last_period = state->period, advance, periods, error;
	struct bpf_perf_event_value now;

	if (bpf_perf_prog_read_value((void *)ctx, &now, sizeof(now)))
		return 0;
	advance = now.counter - state->count;
	state->count = now.counter;
	state->period = period;
	/* At a fixed frequency, the kernel may have changed the period at any time in between. */
	if (period < MIN_CHECKED_PERIOD || (__s64)advance < 0 ||
	    last_period - (period - period / 8) > period / 4)
		return 0;
	/* An interrupt that merely came late leaves a part of a period over. */
	periods = (advance + period / 2) / period;
	error = advance - periods * period + period / 8;
	return periods > 1 && error <= period / 4 ? periods - 1 : 0;
}

/*
 * Takes each overflow that is delivered. @target says whether it hit a target other than the idle
 * task. An emulator wakes an idle CPU late while its counter runs on, which would look like a loss.
 */
static __always_inline void withheld_track_overflow(struct overflow *ctx, struct cpu_state *cpu,
						    bool target)
{
	struct withheld *state = &cpu->withheld;

	if (state->check == CHECK_TIMER) {
		state->timer = cpu->wake_context.hrtimer;
		state->period = ctx->period;
	} else if (state->check == CHECK_COUNT) {
		__u64 missed = missed_overflows(ctx, state);

		if (target && state->hit_target)
			cpu->counters.samples_withheld += missed;
		state->hit_target = target;
	}
}

/* Whether @timer, which is about to expire, is the clock's, and its sample will be withheld. */
static __always_inline bool withheld_at_expiry(struct cpu_state *cpu, struct task_struct *task,
					       __u64 timer)
{
	__u32 active = 0;

	return timer == cpu->withheld.timer &&
	       read_per_cpu(task, settings.prog_active_offset, &active) && active;
}

#endif
