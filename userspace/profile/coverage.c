// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "symbolize/intern_cache.h"
#include "profile/coverage.h"

/* At low sampling rates an unsampled run must span this many intervals too. */
#define MIN_UNSAMPLED_INTERVALS 20

/* Further runs are merged into the last one of their CPU, which bounds a live session's memory. */
#define MAX_UNSAMPLED_RUNS 1024

void coverage_free(struct coverage *coverage)
{
	array_free(&coverage->cpus);
	array_free(&coverage->runs);
}

static struct cpu_coverage *cpu_of(struct coverage *coverage, s32 cpu)
{
	while (coverage->cpus.count <= (size_t)cpu) {
		struct cpu_coverage next = { .open.cpu = (s32)coverage->cpus.count };

		if (!array_push(&coverage->cpus, next))
			return NULL;
	}
	return &coverage->cpus.items[cpu];
}

static void count_running(struct cpu_coverage *cpu, u64 time)
{
	struct unsampled_run *open = &cpu->open;
	u64 ns = time - cpu->counted;

	if (time <= cpu->counted)
		return;
	if (cpu->thread) {
		if (!open->running_ns)
			open->start = cpu->counted;
		open->end = time;
		open->running_ns += ns;
		cpu->totals.running_ns += ns;
	}
	if (cpu->thread && ns > open->longest.ns) {
		open->longest.ns = ns;
		if (open->longest.tid != cpu->thread->tid || ns > MIN_UNSAMPLED_NS / 100)
			snprintf(open->longest.name, sizeof(open->longest.name), "%s",
				 cpu->thread->name);
		open->longest.tid = cpu->thread->tid;
	}
	cpu->counted = time;
}

int coverage_run(struct coverage *coverage, s32 cpu, const struct tracedec_thread *thread, u64 time)
{
	struct cpu_coverage *state = cpu_of(coverage, cpu);

	if (!state)
		return -ENOMEM;
	count_running(state, time);
	state->thread = thread;
	state->last_sample_ns = 0;
	return 0;
}

bool coverage_is_too_long(const struct coverage *coverage, const struct unsampled_run *run)
{
	return coverage->interval_ns && run->running_ns > MIN_UNSAMPLED_NS &&
	       run->running_ns / MIN_UNSAMPLED_INTERVALS > coverage->interval_ns;
}

static int keep_run(struct coverage *coverage, const struct unsampled_run *run)
{
	for (size_t i = coverage->runs.count; coverage->runs.count >= MAX_UNSAMPLED_RUNS && i--;) {
		struct unsampled_run *last = &coverage->runs.items[i];

		if (last->cpu == run->cpu) {
			last->end = run->end;
			last->running_ns += run->running_ns;
			return 0;
		}
	}
	return array_push(&coverage->runs, *run) ? 0 : -ENOMEM;
}

static void count_interval(const struct coverage *coverage, struct cpu_coverage *cpu, u64 time)
{
	u64 ns = time - cpu->last_sample_ns;

	if (cpu->thread && cpu->last_sample_ns && time > cpu->last_sample_ns) {
		cpu->totals.intervals++;
		cpu->totals.late_intervals += ns - ns / 3 >= coverage->interval_ns;
		cpu->totals.intervals_ns += ns;
	}
	cpu->last_sample_ns = time;
}

int coverage_sample(struct coverage *coverage, s32 cpu, u64 time, u64 duration_ns)
{
	struct cpu_coverage *state = cpu_of(coverage, cpu);
	int ret = 0;

	if (!state)
		return -ENOMEM;
	count_running(state, time);
	state->totals.sampled_ns += duration_ns;
	count_interval(coverage, state, time);
	if (coverage_is_too_long(coverage, &state->open))
		ret = keep_run(coverage, &state->open);
	state->open.running_ns = 0;
	state->open.longest.ns = 0;
	return ret;
}

void coverage_catch_up(struct coverage *coverage, u64 time)
{
	array_for_each(cpu, &coverage->cpus)
		count_running(cpu, time);
}

void coverage_mark_reachable(const struct coverage *coverage)
{
	array_for_each(cpu, &coverage->cpus)
		mark_thread(cpu->thread);
}

void coverage_expire(struct coverage *coverage, u64 time)
{
	size_t kept = 0;

	array_for_each(run, &coverage->runs) {
		if (run->end >= time)
			coverage->runs.items[kept++] = *run;
	}
	coverage->runs.count = kept;
}

void coverage_age(struct coverage *coverage, u64 now)
{
	coverage_catch_up(coverage, now);
	array_for_each(cpu, &coverage->cpus) {
		cpu->totals.running_ns -= cpu->aged.running_ns;
		cpu->totals.sampled_ns -= cpu->aged.sampled_ns;
		cpu->totals.intervals -= cpu->aged.intervals;
		cpu->totals.late_intervals -= cpu->aged.late_intervals;
		cpu->totals.intervals_ns -= cpu->aged.intervals_ns;
		cpu->aged = cpu->totals;
	}
	coverage->totals_from = coverage->aged;
	coverage->aged = now;
}
