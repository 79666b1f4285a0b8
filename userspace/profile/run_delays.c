// SPDX-License-Identifier: GPL-2.0-only
#include "profile/run_delays.h"

#define KEPT_RUNS 4096 /* for each CPU */

struct run {
	u64 start;
	const struct tracedec_thread *thread;
};

/* A ring, in which the latest of @count runs is still open. */
struct cpu_runs {
	struct run *runs;
	u64 count;
};

void run_delays_free(struct run_delays *delays)
{
	array_for_each(cpu, &delays->cpus)
		free(cpu->runs);
	array_free(&delays->cpus);
	array_free(&delays->longest);
	table_free(&delays->occupants);
	table_free(&delays->current);
}

static struct cpu_runs *runs_of(struct run_delays *delays, s32 cpu)
{
	struct cpu_runs *runs;

	while (delays->cpus.count <= (size_t)cpu) {
		if (!array_push(&delays->cpus, (struct cpu_runs){ .count = 1 }))
			return NULL;
	}
	runs = &delays->cpus.items[cpu];
	runs->runs = runs->runs ?: calloc(KEPT_RUNS, sizeof(*runs->runs));
	return runs->runs ? runs : NULL;
}

int run_delays_track(struct run_delays *delays, const struct decoded_event *decoded)
{
	struct cpu_runs *cpu;
	struct run *last;

	delays->has_wakes |= decoded->type == RECORD_WAKE;
	if (decoded->type != RECORD_SWITCH || decoded->cpu < 0)
		return 0;
	cpu = runs_of(delays, decoded->cpu);
	if (!cpu)
		return -ENOMEM;
	/* The thread may have called exec since, or have been running when the trace began. */
	last = &cpu->runs[(cpu->count - 1) % KEPT_RUNS];
	if (decoded->thread && (last->thread || cpu->count == 1))
		last->thread = decoded->thread;
	cpu->runs[cpu->count++ % KEPT_RUNS] = (struct run){ decoded->time, decoded->next };
	return 0;
}

static bool add_occupant(struct table *occupants, const struct tracedec_thread *thread, u64 ns)
{
	struct occupant *occupant = table_add(occupants, &thread);

	if (occupant)
		occupant->ns += ns;
	return occupant;
}

/* Fills @delays->current. Time before the oldest run that is kept has no occupant. */
static bool find_occupants(struct run_delays *delays, const struct tracedec_event *span)
{
	const struct cpu_runs *cpu = span->cpu >= 0 ? runs_of(delays, span->cpu) : NULL;
	u64 end = span->time_ns + span->duration_ns;

	table_clear(&delays->current);
	if (!cpu)
		return span->cpu < 0;
	for (u64 back = 1; back <= min(cpu->count, (u64)KEPT_RUNS) && end > span->time_ns; back++) {
		const struct run *run = &cpu->runs[(cpu->count - back) % KEPT_RUNS];
		u64 start = max(run->start, span->time_ns);

		if (start >= end)
			continue;
		/* A wake-up may come while its thread is still leaving the CPU. */
		if ((!run->thread || run->thread->tid != span->thread->tid) &&
		    !add_occupant(&delays->current, run->thread, end - start))
			return false;
		end = start;
	}
	return true;
}

static int longest_first(const void *left, const void *right)
{
	const struct occupant *a = left, *b = right;

	if (a->ns != b->ns || !a->thread || !b->thread)
		return compare(b->ns, a->ns) ?: compare(!a->thread, !b->thread);
	return compare(a->thread->tid, b->thread->tid) ?: strcmp(a->thread->name, b->thread->name);
}

/* The table can afterwards be walked or cleared, but not searched. */
static void sort_occupants(struct table *occupants)
{
	if (occupants->count)
		qsort(occupants->entries, occupants->count, sizeof(struct occupant), longest_first);
}

static bool keep_if_long(struct run_delays *delays, const struct tracedec_event *span)
{
	struct long_delay delay = { .span = *span }, *list;
	size_t at = delays->longest.count;

	if (at < MAX_LONGEST_DELAYS && !array_push(&delays->longest, delay))
		return false;
	list = delays->longest.items;
	for (; at && list[at - 1].span.duration_ns < span->duration_ns; at--) {
		if (at < MAX_LONGEST_DELAYS)
			list[at] = list[at - 1];
	}
	if (at == MAX_LONGEST_DELAYS)
		return true;
	sort_occupants(&delays->current);
	for (u32 i = 0; i < min(delays->current.count, (u32)OCCUPANTS_PER_DELAY); i++)
		delay.occupants[i] = *(struct occupant *)table_at(&delays->current, i);
	list[at] = delay;
	return true;
}

int run_delays_add(struct run_delays *delays, const struct tracedec_event *span)
{
	u64 us = span->duration_ns / NSEC_PER_USEC;
	const struct occupant *occupant;

	if (!delays->count++)
		delays->occupants = delays->current = TABLE(struct occupant, thread);
	delays->total_ns += span->duration_ns;
	delays->buckets[us ? 64 - __builtin_clzll(us) : 0]++;
	if (!find_occupants(delays, span))
		return -ENOMEM;
	table_for_each(occupant, &delays->current) {
		if (!add_occupant(&delays->occupants, occupant->thread, occupant->ns))
			return -ENOMEM;
	}
	return keep_if_long(delays, span) ? 0 : -ENOMEM;
}

void run_delays_finish(struct run_delays *delays)
{
	sort_occupants(&delays->occupants);
}
