// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "base/multiply_divide.h"
#include "base/table.h"
#include "symbolize/intern_cache.h"
#include "profile/counters.h"
#include "profile/coverage.h"
#include "profile/aggregate.h"

/* A thread may lack this many samples by chance alone. */
#define CHANCE_SAMPLES 10

struct sum {
	const struct tracedec_counter *group; /* NULL for spans */
	u32 stack_flags; /* these two are copies in the key */
	s32 cpu;
	struct tracedec_entry entry;
	u64 last_ns; /* of samples */
};

struct thread_sum {
	struct tracedec_thread_time time;
	u64 sampled_ns;
	u64 shared_ns; /* running time that its samples share */
	u64 weight_done; /* the weight of the samples that have their share already */
};

struct counter_sum {
	const struct tracedec_counter *counter;
	u64 samples;
	u64 idle;
	u64 without_duration;
	u64 least_period;
	u64 most_period;
	u64 period; /* UINT64_MAX if the sum is too large */
};

struct aggregate {
	struct tracedec_profile profile;
	bool spans;
	bool cpus;
	struct table sums;
	struct table threads;
	struct table counters;
	ARRAY(const struct tracedec_entry *) entry_list;
	ARRAY(const struct tracedec_thread_time *) thread_list;
	ARRAY(struct tracedec_profile *) others; /* each is followed by its list of entries */
};

struct aggregate *aggregate_new(u64 start, u64 end, bool spans, bool cpus)
{
	struct aggregate *aggregate = calloc(1, sizeof(*aggregate));

	if (!aggregate)
		return NULL;
	aggregate->profile.start_ns = start;
	aggregate->profile.end_ns = end;
	aggregate->spans = spans;
	aggregate->cpus = cpus;
	aggregate->sums = TABLE(struct sum, entry.verdict);
	aggregate->threads = TABLE(struct thread_sum, time.thread);
	aggregate->counters = TABLE(struct counter_sum, counter);
	return aggregate;
}

static bool copy_entries(struct table *to, const struct table *from)
{
	const void *entry;

	table_for_each(entry, from) {
		void *copy = table_add(to, entry);

		if (!copy)
			return false;
		memcpy(copy, entry, from->entry_size);
	}
	return true;
}

struct aggregate *aggregate_copy(const struct aggregate *aggregate)
{
	const struct tracedec_profile *range = &aggregate->profile;
	struct aggregate *copy =
		aggregate_new(range->start_ns, range->end_ns, aggregate->spans, aggregate->cpus);

	if (copy && copy_entries(&copy->sums, &aggregate->sums) &&
	    copy_entries(&copy->threads, &aggregate->threads) &&
	    copy_entries(&copy->counters, &aggregate->counters))
		return copy;
	aggregate_free(copy);
	return NULL;
}

void event_mark_reachable(const struct tracedec_event *event)
{
	mark_thread(event->thread);
	mark_stack(event->stack);
	mark_waker(event->waker);
	mark_region(event->region);
}

void aggregate_mark_reachable(const struct aggregate *aggregate)
{
	const struct thread_sum *thread;
	const struct sum *sum;

	table_for_each(sum, &aggregate->sums) {
		mark_thread(sum->entry.thread);
		mark_stack(sum->entry.stack);
		mark_waker(sum->entry.waker);
		mark_region(sum->entry.region);
	}
	table_for_each(thread, &aggregate->threads)
		mark_thread(thread->time.thread);
}

void aggregate_free(struct aggregate *aggregate)
{
	if (!aggregate)
		return;
	table_free(&aggregate->sums);
	table_free(&aggregate->threads);
	table_free(&aggregate->counters);
	array_free(&aggregate->entry_list);
	array_free(&aggregate->thread_list);
	array_for_each(other, &aggregate->others)
		free(*other);
	array_free(&aggregate->others);
	free(aggregate);
}

static struct sum key_of(const struct aggregate *aggregate, const struct tracedec_event *event)
{
	return (struct sum){
		.group = event->counter ? event->counter->group : NULL,
		.stack_flags = event->stack_flags,
		.cpu = aggregate->cpus ? event->cpu : -1,
		.entry.thread = event->thread,
		.entry.stack = event->stack,
		.entry.waker = event->waker,
		.entry.region = event->region,
		.entry.activity = event->activity,
		.entry.verdict = event->verdict,
	};
}

static struct tracedec_entry *entry_of(struct aggregate *aggregate,
				       const struct tracedec_event *event)
{
	const struct sum key = key_of(aggregate, event);
	struct sum *sum = table_add(&aggregate->sums, &key);

	if (!sum)
		return NULL;
	sum->entry.stack_flags = key.stack_flags;
	sum->entry.cpu = key.cpu;
	return &sum->entry;
}

static int add_sample(struct aggregate *aggregate, const struct tracedec_event *sample)
{
	struct counter_sum *counter = table_add(&aggregate->counters, &sample->counter);
	u64 count = 1ULL + sample->merged;
	struct tracedec_entry *entry;

	if (!counter)
		return -ENOMEM;
	if (!sample->thread) {
		counter->idle += count;
		return 0;
	}
	entry = entry_of(aggregate, sample);
	if (!entry)
		return -ENOMEM;
	container_of(entry, struct sum, entry)->last_ns = sample->time_ns;
	counter->least_period =
		counter->samples ? min(counter->least_period, sample->period) : sample->period;
	counter->most_period = max(counter->most_period, sample->period);
	counter->period = add_capped(counter->period, sample->period);
	counter->samples += count;
	counter->without_duration += !sample->duration_ns;
	entry->count += count;
	entry->period += sample->period;
	entry->value = add_capped(entry->value, sample->value);
	entry->ns += sample->duration_ns;
	return 0;
}

static int add_span(struct aggregate *aggregate, const struct tracedec_event *span, u64 start,
		    u64 end)
{
	u64 ns = end - start;
	struct thread_sum *thread = table_add(&aggregate->threads, &span->thread);
	struct tracedec_entry *entry;

	if (!thread)
		return -ENOMEM;
	thread->time.last_ns = max(thread->time.last_ns, end);
	if (span->activity == TRACEDEC_RUNNING) {
		thread->time.running_ns += ns;
		return 0;
	}
	if (span->activity == TRACEDEC_RUNNABLE)
		thread->time.runnable_ns += ns;
	else if (span->activity == TRACEDEC_SLEEPING)
		thread->time.sleeping_ns += ns;
	else
		thread->time.uninterruptible_ns += ns;
	if (!aggregate->spans)
		return 0;
	entry = entry_of(aggregate, span);
	if (!entry)
		return -ENOMEM;
	entry->count++;
	entry->ns += ns;
	entry->wall_ns += ns;
	return 0;
}

int aggregate_add(struct aggregate *aggregate, const struct tracedec_event *event)
{
	u64 start = max(event->time_ns, aggregate->profile.start_ns);
	u64 end = min(event->time_ns + event->duration_ns, aggregate->profile.end_ns);

	if (event->activity != TRACEDEC_SAMPLE)
		return start < end ? add_span(aggregate, event, start, end) : 0;
	if (event->time_ns < aggregate->profile.start_ns ||
	    event->time_ns >= aggregate->profile.end_ns)
		return 0;
	return add_sample(aggregate, event);
}

static struct counter_sum group_sum(const struct aggregate *aggregate,
				    const struct tracedec_counter *group, unsigned int *members)
{
	struct counter_sum total = { .counter = group, .least_period = UINT64_MAX };
	const struct counter_sum *sum;

	*members = 0;
	table_for_each(sum, &aggregate->counters) {
		if (sum->counter->group != group)
			continue;
		total.samples += sum->samples;
		total.idle += sum->idle;
		total.without_duration += sum->without_duration;
		if (!sum->samples)
			continue;
		total.least_period = min(total.least_period, sum->least_period);
		total.most_period = max(total.most_period, sum->most_period);
		total.period = add_capped(total.period, sum->period);
		++*members;
	}
	return total;
}

static bool is_probe(const struct tracedec_counter *counter)
{
	return counter->flags & TRACEDEC_COUNTER_PROBE;
}

/* Samples of time come before probes, and probes come in the order in which the user gave them. */
static bool comes_before(const struct counter_sum *a, const struct counter_sum *b)
{
	if (is_probe(a->counter) != is_probe(b->counter))
		return is_probe(b->counter);
	if (is_probe(a->counter))
		return counter_of(a->counter)->id < counter_of(b->counter)->id;
	return a->samples + a->idle > b->samples + b->idle;
}

static const struct tracedec_counter *default_group(const struct aggregate *aggregate)
{
	struct counter_sum best = {};
	const struct counter_sum *sum;
	unsigned int members;

	table_for_each(sum, &aggregate->counters) {
		struct counter_sum total = group_sum(aggregate, sum->counter->group, &members);

		if (!best.counter || comes_before(&total, &best))
			best = total;
	}
	return best.counter;
}

static bool is_chosen_sample(const struct aggregate *aggregate, const struct sum *sum)
{
	return sum->group && sum->group == aggregate->profile.counter;
}

static void count_verdict(struct tracedec_profile *profile, const struct tracedec_entry *entry)
{
	profile->verdicts[entry->verdict] += entry->count;
	if (entry->stack_flags & TRACEDEC_STACK_GAP)
		profile->gaps += entry->count;
}

static bool count_samples(struct aggregate *aggregate)
{
	const struct sum *sum;

	table_for_each(sum, &aggregate->sums) {
		struct thread_sum *thread;

		if (!is_chosen_sample(aggregate, sum))
			continue;
		thread = table_add(&aggregate->threads, &sum->entry.thread);
		if (!thread)
			return false;
		thread->time.last_ns = max(thread->time.last_ns, sum->last_ns);
		thread->time.samples += sum->entry.count;
		thread->sampled_ns += sum->entry.ns;
		count_verdict(&aggregate->profile, &sum->entry);
	}
	return true;
}

/* Samples of a tracepoint or of cache misses do not say where the time went. */
static bool counts_time(const struct tracedec_counter *counter)
{
	return !is_probe(counter) &&
	       (strstr(counter->name, "cycles") || strstr(counter->name, "-clock"));
}

/*
 * Returns whether a thread's samples account for all its running time. A sample accounts for at
 * most 1.5 sampling periods. A larger shortfall is accepted if it is shorter than MIN_UNSAMPLED_NS,
 * as it is when a hypervisor stalls a virtual CPU.
 */
static bool samples_cover_running_time(const struct thread_sum *thread)
{
	u64 sampled = thread->sampled_ns, running = thread->time.running_ns;
	u64 interval = thread->time.samples ? sampled / thread->time.samples : 0;
	u64 unsampled = running - min(running, sampled + interval * CHANCE_SAMPLES);

	return unsampled <= sampled / 2 || unsampled < MIN_UNSAMPLED_NS;
}

/* Decides how much of a thread's running time its samples share. The rest gets its own entry. */
static bool split_running(struct aggregate *aggregate, struct thread_sum *thread)
{
	const struct tracedec_thread_time *time = &thread->time;
	const struct tracedec_event rest = {
		.thread = time->thread,
		.cpu = -1,
		.activity = TRACEDEC_RUNNING,
		.verdict = TRACEDEC_UNCHECKED,
	};
	u64 sampled = thread->sampled_ns;
	struct tracedec_entry *entry;

	thread->shared_ns = time->samples && (sampled || counts_time(aggregate->profile.counter)) ?
				    time->running_ns :
				    0;
	if (!time->running_ns || (sampled && time->samples && !samples_cover_running_time(thread)))
		thread->shared_ns = sampled;
	if (!aggregate->spans || time->running_ns <= thread->shared_ns)
		return true;
	entry = entry_of(aggregate, &rest);
	if (!entry)
		return false;
	entry->count = 1;
	entry->ns = time->running_ns - thread->shared_ns;
	entry->wall_ns = entry->ns;
	return true;
}

/* Rounds the running total, not each part, so that the parts add up exactly. */
static void share_running(struct thread_sum *thread, struct tracedec_entry *entry)
{
	u64 whole = thread->sampled_ns ?: max(thread->time.samples, (u64)1);
	u64 before = multiply_divide(thread->shared_ns, thread->weight_done, whole);

	thread->weight_done += thread->sampled_ns ? entry->ns : entry->count;
	entry->wall_ns = multiply_divide(thread->shared_ns, thread->weight_done, whole) - before;
}

static bool make_lists(struct aggregate *aggregate)
{
	struct thread_sum *thread;
	struct sum *sum;

	table_for_each(thread, &aggregate->threads) {
		if (!split_running(aggregate, thread) ||
		    !array_push(&aggregate->thread_list, &thread->time))
			return false;
	}
	table_for_each(sum, &aggregate->sums) {
		if (is_chosen_sample(aggregate, sum))
			share_running(table_find(&aggregate->threads, &sum->entry.thread),
				      &sum->entry);
		else if (sum->group)
			continue;
		if (!array_push(&aggregate->entry_list, &sum->entry))
			return false;
	}
	return true;
}

static void set_totals(struct tracedec_profile *profile, const struct aggregate *aggregate,
		       const struct tracedec_counter *group)
{
	unsigned int members;
	struct counter_sum total = group_sum(aggregate, group, &members);

	profile->counter = group;
	profile->samples = total.samples;
	profile->idle = total.idle;
	profile->mixed = members > 1 && !total.without_duration;
	profile->periods_vary = total.least_period < total.most_period && total.period < UINT64_MAX;
}

static bool has_profile(const struct aggregate *aggregate, const struct tracedec_counter *group)
{
	array_for_each(other, &aggregate->others) {
		if ((*other)->counter == group)
			return true;
	}
	return group == aggregate->profile.counter;
}

static bool add_other_profile(struct aggregate *aggregate, const struct tracedec_counter *group)
{
	const struct tracedec_entry **entries;
	struct tracedec_profile *profile;
	const struct sum *sum;
	size_t count = 0;

	table_for_each(sum, &aggregate->sums)
		count += sum->group == group;
	profile = calloc(1, sizeof(*profile) + count * sizeof(*entries));
	if (!profile || !array_push(&aggregate->others, profile)) {
		free(profile);
		return false;
	}
	profile->entries = entries = (const struct tracedec_entry **)(profile + 1);
	set_totals(profile, aggregate, group);
	table_for_each(sum, &aggregate->sums) {
		if (sum->group != group)
			continue;
		entries[profile->nr_entries++] = &sum->entry;
		count_verdict(profile, &sum->entry);
	}
	return true;
}

static int by_counter_id(const void *left, const void *right)
{
	const struct tracedec_profile *const *a = left, *const *b = right;

	return compare(counter_of((*a)->counter)->id, counter_of((*b)->counter)->id) ?:
		       strcmp((*a)->counter->name, (*b)->counter->name);
}

static bool add_other_profiles(struct aggregate *aggregate)
{
	const struct counter_sum *sum;

	table_for_each(sum, &aggregate->counters) {
		if (sum->samples && !has_profile(aggregate, sum->counter->group) &&
		    !add_other_profile(aggregate, sum->counter->group))
			return false;
	}
	array_sort(&aggregate->others, by_counter_id);
	aggregate->profile.others = (const struct tracedec_profile **)aggregate->others.items;
	aggregate->profile.nr_others = aggregate->others.count;
	return true;
}

void aggregate_set_range(struct aggregate *aggregate, u64 start, u64 end)
{
	array_for_each(other, &aggregate->others) {
		(*other)->start_ns = start;
		(*other)->end_ns = end;
	}
	aggregate->profile.start_ns = start;
	aggregate->profile.end_ns = end;
}

const struct tracedec_profile *aggregate_finish(struct aggregate *aggregate,
						const struct tracedec_counter *counter)
{
	struct tracedec_profile *profile = &aggregate->profile;

	set_totals(profile, aggregate, counter ? counter->group : default_group(aggregate));
	if (!count_samples(aggregate) || !make_lists(aggregate) || !add_other_profiles(aggregate))
		return NULL;
	profile->entries = aggregate->entry_list.items;
	profile->nr_entries = aggregate->entry_list.count;
	profile->threads = aggregate->thread_list.items;
	profile->nr_threads = aggregate->thread_list.count;
	return profile;
}

size_t aggregate_nr_series(const struct aggregate *aggregate)
{
	return 2 * (size_t)max(aggregate->sums.count, aggregate->threads.count);
}

u32 aggregate_series_of_thread(const struct aggregate *aggregate,
			       const struct tracedec_thread *thread)
{
	const struct thread_sum *sum = table_find(&aggregate->threads, &thread);

	return sum ? 2 * table_index(&aggregate->threads, sum) + 1 : NO_SERIES;
}

u32 aggregate_series_of_event(const struct aggregate *aggregate, const struct tracedec_event *event)
{
	const struct sum key = key_of(aggregate, event), *sum;

	if (event->activity == TRACEDEC_RUNNING)
		return aggregate_series_of_thread(aggregate, event->thread);
	sum = table_find(&aggregate->sums, &key);
	return sum ? 2 * table_index(&aggregate->sums, sum) : NO_SERIES;
}

u32 aggregate_series_of_entry(const struct aggregate *aggregate, const struct tracedec_entry *entry)
{
	if (entry->activity == TRACEDEC_RUNNING)
		return aggregate_series_of_thread(aggregate, entry->thread);
	return 2 * table_index(&aggregate->sums, container_of(entry, struct sum, entry));
}
