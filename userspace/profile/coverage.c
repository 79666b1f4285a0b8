// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "symbolize/intern_cache.h"
#include "profile/coverage.h"

/* At low rates a gap must be longer than MIN_GAP_NS too. */
#define MIN_GAP_INTERVALS 20

/* Later gaps are merged into the last one of their CPU, so that a live session stays flat. */
#define MAX_GAPS 1024

void coverage_free(struct coverage *coverage)
{
	array_free(&coverage->cpus);
	array_free(&coverage->gaps);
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
	struct gap *open = &cpu->open;
	u64 ns = time - cpu->counted;

	if (time <= cpu->counted)
		return;
	if (cpu->thread) {
		if (!open->running_ns)
			open->start = cpu->counted;
		open->end = time;
		open->running_ns += ns;
		cpu->running_ns += ns;
	}
	if (cpu->thread && ns > open->witness.ns) {
		open->witness.ns = ns;
		if (open->witness.tid != cpu->thread->tid || ns > MIN_GAP_NS / 100)
			snprintf(open->witness.name, sizeof(open->witness.name), "%s",
				 cpu->thread->name);
		open->witness.tid = cpu->thread->tid;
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
	return 0;
}

bool coverage_is_gap(const struct coverage *coverage, const struct gap *gap)
{
	return coverage->interval_ns && gap->running_ns > MIN_GAP_NS &&
	       gap->running_ns / MIN_GAP_INTERVALS > coverage->interval_ns;
}

static int keep_gap(struct coverage *coverage, const struct gap *gap)
{
	for (size_t i = coverage->gaps.count; coverage->gaps.count >= MAX_GAPS && i--;) {
		struct gap *last = &coverage->gaps.items[i];

		if (last->cpu == gap->cpu) {
			last->end = gap->end;
			last->running_ns += gap->running_ns;
			return 0;
		}
	}
	return array_push(&coverage->gaps, *gap) ? 0 : -ENOMEM;
}

int coverage_sample(struct coverage *coverage, s32 cpu, u64 time, u64 duration_ns)
{
	struct cpu_coverage *state = cpu_of(coverage, cpu);
	int ret = 0;

	if (!state)
		return -ENOMEM;
	count_running(state, time);
	state->sampled_ns += duration_ns;
	if (coverage_is_gap(coverage, &state->open))
		ret = keep_gap(coverage, &state->open);
	state->open.running_ns = 0;
	state->open.witness.ns = 0;
	return ret;
}

void coverage_catch_up(struct coverage *coverage, u64 time)
{
	array_for_each(cpu, &coverage->cpus)
		count_running(cpu, time);
}

void coverage_mark(const struct coverage *coverage)
{
	array_for_each(cpu, &coverage->cpus)
		mark_thread(cpu->thread);
}
