// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>

#include "agent/interval.h"
#include "agent/service.h"
#include "base/clock.h"
#include "output/labels.h"
#include "output/view.h"

#define LOST_NAME "[lost]"

struct sum {
	const struct tracedec_stack *stack;
	const char *process; /* interned */
	u32 service; /* a label */
	u16 activity;
	u16 verdict;
	u64 stack_flags;
	u64 count;
	u64 period;
	u64 ns;
};

struct splitter {
	struct interval *interval;
	struct labels services;
	struct table sums;
	struct buffer name;
};

static enum profile_kind kind_of(const struct sum *sum)
{
	return sum->activity == TRACEDEC_SAMPLE ? KIND_CPU : KIND_BLOCKED;
}

static bool add_entry(struct splitter *splitter, const struct tracedec_entry *entry)
{
	struct strview service = service_of(entry->thread, entry->stack);
	struct sum key = { .stack = entry->stack,
			   .activity = entry->activity,
			   .verdict = entry->verdict,
			   .stack_flags = entry->stack_flags };
	char name[NAME_MAX + 1];
	struct sum *sum;

	snprintf(name, sizeof(name), "%.*s", (int)strview_size(service), service.start);
	buffer_clear(&splitter->name);
	text_append(&splitter->name, name);
	buffer_byte(&splitter->name, 0);
	if (splitter->name.failed)
		return false;
	key.service =
		labels_copy(&splitter->services,
			    &(struct label){ .name = (char *)splitter->name.data, .module = "" });
	key.process = strcmp(name, "kernel") ? entry->thread->process_name : NULL;
	sum = table_add(&splitter->sums, &key);
	if (!sum || splitter->services.failed)
		return false;
	sum->count += entry->count;
	sum->period += entry->period;
	sum->ns += entry->ns;
	return true;
}

static int by_profile(const void *left, const void *right)
{
	const struct sum *a = left, *b = right;

	return compare(kind_of(a), kind_of(b)) ?: compare(a->service, b->service);
}

/* Keeps the innermost frames, and one place for the mark. Returns false if memory ran out. */
static bool limit_depth(struct arena *arena, struct tracedec_entry *entry)
{
	const struct tracedec_stack *stack = entry->stack;
	struct tracedec_stack *copy;
	size_t depth = 0;

	for (; stack && depth < MAX_PUSHED_FRAMES; stack = stack->caller)
		depth++;
	if (depth < MAX_PUSHED_FRAMES)
		return true;
	copy = arena_alloc(arena, --depth * sizeof(*copy));
	if (!copy)
		return false;
	stack = entry->stack;
	for (size_t i = 0; i < depth; i++, stack = stack->caller)
		copy[i] = (struct tracedec_stack){ i + 1 < depth ? &copy[i + 1] : NULL,
						   stack->frame };
	entry->stack = copy;
	entry->verdict = max(entry->verdict, (u32)TRACEDEC_TRUNCATED);
	entry->stack_flags |= TRACEDEC_STACK_NO_ROOT;
	return true;
}

/* @interval->entries has room for it. */
static bool append(struct interval *interval, const char *service, enum profile_kind kind,
		   const struct sum *sum)
{
	struct service_profile *last =
		interval->profiles.count ? &interval->profiles.items[interval->profiles.count - 1] :
					   NULL;
	const struct tracedec_thread thread = { .name = "", .process_name = sum->process ?: "" };
	struct tracedec_entry entry = {
		.thread = arena_copy(&interval->arena, &thread, sizeof(thread)),
		.stack = sum->stack,
		.activity = sum->activity,
		.verdict = sum->verdict,
		.count = sum->count,
		.period = sum->period,
		.ns = sum->ns,
		.stack_flags = sum->stack_flags,
		.cpu = -1,
	};
	const struct tracedec_entry **slot = &interval->entries.items[interval->entries.count++];

	if (!entry.thread || !limit_depth(&interval->arena, &entry))
		return false;
	*slot = arena_copy(&interval->arena, &entry, sizeof(entry));
	if (last && last->kind == kind && last->nr_entries < MAX_PUSHED_STACKS &&
	    !strcmp(last->service, service)) {
		last->nr_entries++;
		return *slot;
	}
	service = arena_strdup(&interval->arena, service);
	return *slot && service &&
	       array_push(&interval->profiles,
			  ((struct service_profile){ service, kind, slot, 1 }));
}

/* A store drops a profile's comments, so a loss is a profile too. */
static bool append_lost(struct interval *interval, u64 lost)
{
	static const struct tracedec_module module = { LOST_NAME, LOST_NAME, "",
						       TRACEDEC_CODE_NATIVE };
	static const struct tracedec_frame frame = { .name = LOST_NAME, .module = &module };
	static const struct tracedec_stack stack = { .frame = &frame };
	const struct sum sum = { .stack = &stack, .verdict = TRACEDEC_UNCHECKED, .count = lost };

	return !lost || append(interval, "tracedec", KIND_LOST, &sum);
}

static bool split(struct splitter *splitter, const struct tracedec_profile *profile, bool blocked)
{
	struct interval *interval = splitter->interval;
	struct sum *sums;
	size_t count;

	for (size_t i = 0; i < profile->nr_entries; i++) {
		const struct tracedec_entry *entry = profile->entries[i];

		if ((entry->activity == TRACEDEC_SAMPLE ||
		     (blocked && activity_is_blocked(entry->activity))) &&
		    !add_entry(splitter, entry))
			return false;
	}
	count = splitter->sums.count;
	sums = arena_copy(&interval->arena, splitter->sums.entries, count * sizeof(*sums));
	if (!sums || !array_reserve(&interval->entries, count + 1))
		return false;
	qsort(sums, count, sizeof(*sums), by_profile);
	for (const struct sum *sum = sums; sum < sums + count; sum++) {
		if (!append(interval, labels_at(&splitter->services, sum->service)->name,
			    kind_of(sum), sum))
			return false;
	}
	return append_lost(interval, interval->status.lost);
}

int interval_split(struct interval *interval, const struct tracedec_profile *profile,
		   const struct tracedec_status *status, bool blocked, struct tracedec_error *err)
{
	struct splitter splitter = { interval, .sums = TABLE(struct sum, stack_flags) };
	bool ok;

	interval->whole = (struct tracedec_profile){ .start_ns = profile->start_ns,
						     .end_ns = profile->end_ns,
						     .counter = profile->counter };
	interval->status = *status;
	interval->status.start_ns = profile->start_ns;
	interval->status.realtime_ns = clock_realtime_at(profile->start_ns);
	labels_init(&splitter.services, LABEL_FUNCTIONS);
	ok = split(&splitter, profile, blocked);
	labels_free(&splitter.services);
	table_free(&splitter.sums);
	buffer_free(&splitter.name);
	return ok ? 0 : fail_memory(err);
}

void interval_free(struct interval *interval)
{
	array_free(&interval->profiles);
	array_free(&interval->entries);
	arena_free(&interval->arena);
}

u64 service_profile_samples(const struct service_profile *profile)
{
	u64 samples = 0;

	for (size_t i = 0; profile->kind == KIND_CPU && i < profile->nr_entries; i++)
		samples += profile->entries[i]->count;
	return samples;
}
