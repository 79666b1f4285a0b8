// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "profile/counters.h"

void counters_free(struct counters *counters)
{
	array_for_each(entry, &counters->list)
		free(counter_of(*entry));
	array_free(&counters->list);
	counters->last = NULL;
}

static struct counter *find(const struct counters *counters, u32 id, const char *interned_name)
{
	array_for_each(entry, &counters->list) {
		struct counter *counter = counter_of(*entry);

		if (counter->id == id && counter->interned_name == interned_name)
			return counter;
	}
	return NULL;
}

static struct counter *add(struct counters *counters, u32 id, const char *name, const char *value)
{
	size_t size = strlen(name) + 1, value_size = value && *value ? strlen(value) + 1 : 0;
	struct counter *counter = calloc(1, sizeof(*counter) + size + value_size);

	if (!counter || !array_push(&counters->list, &counter->public)) {
		free(counter);
		return NULL;
	}
	counter->id = id;
	counter->public.name = memcpy(counter->name, name, size);
	counter->public.group = &counter->public;
	if (value_size)
		counter->public.value = memcpy(counter->name + size, value, value_size);
	return counter;
}

int counters_define(struct counters *counters, const struct counter_record *record)
{
	const struct counter *leader = find(counters, record->group, NULL);
	struct counter *counter;

	if (record->id >= MAX_COUNTERS || find(counters, record->id, NULL))
		return 0;
	counter = add(counters, record->id, record->name, record->value);
	if (!counter)
		return -ENOMEM;
	counter->flags = record->flags;
	counter->public.flags = record->flags & COUNTER_PROBE ? TRACEDEC_COUNTER_PROBE : 0;
	counter->frequency = record->frequency;
	counter->period = record->period;
	if (leader)
		counter->public.group = leader->public.group;
	return 0;
}

/* What follows the PMU in the name of an event on one kind of core: "cpu_atom/cycles/". */
static const char *after_core_kind(const char *name)
{
	return starts_with(name, "cpu_") ? strchr(name, '/') : NULL;
}

/* The text of "perf script" gives only the name of a counter. */
static void describe_by_name(const struct counters *counters, struct counter *counter)
{
	const char *event = after_core_kind(counter->name);

	if (starts_with(counter->name, "cpu-clock") || starts_with(counter->name, "task-clock"))
		counter->flags = COUNTER_CLOCK;
	array_for_each(other, &counters->list) {
		const char *other_event = after_core_kind((*other)->name);

		if (event && other_event && !strcmp(event, other_event)) {
			counter->public.group = (*other)->group;
			break;
		}
	}
}

int counters_count(struct counters *counters, const struct decoded_event *sample,
		   const struct counter **found, struct tracedec_error *err)
{
	u32 id = sample->counter_name ? ID_UNKNOWN : sample->counter;
	struct counter *counter = counters->last;

	if (!counter || counter->id != id || counter->interned_name != sample->counter_name)
		counter = find(counters, id, sample->counter_name);
	if (!counter) {
		if (counters->list.count >= MAX_COUNTERS)
			return fail(err, -E2BIG,
				    "the trace has more than %d events, which is the limit",
				    MAX_COUNTERS);
		counter = add(counters, id, sample->counter_name ?: "[unknown event]", NULL);
		if (!counter)
			return fail_memory(err);
		counter->interned_name = sample->counter_name;
		describe_by_name(counters, counter);
	}
	counter->public.samples += 1ULL + sample->merged;
	counters->last = counter;
	*found = counter;
	return 0;
}

const struct tracedec_counter *counters_count_loss(struct counters *counters,
						   const struct loss_record *loss)
{
	struct counter *counter = loss->counter ? find(counters, loss->counter - 1, NULL) : NULL;

	if (!counter)
		return NULL;
	counter = counter_of(counter->public.group);
	if (loss->cause == LOSS_SAMPLES || loss->cause == LOSS_WITHHELD)
		counter->public.lost += loss->count;
	return &counter->public;
}

u64 counter_duration(const struct counter *counter, u64 period)
{
	/* The importer gives a period of 1 to text that has no period column. */
	if (counter->flags & COUNTER_CLOCK && period > 1)
		return period;
	return counter->flags & COUNTER_TICKS && counter->frequency ?
		       NSEC_PER_SEC / counter->frequency :
		       0;
}

static bool is_spelled(const char *full, const char *name)
{
	size_t len = strlen(name);

	return !strncmp(full, name, len) && (!full[len] || full[len] == ':' || full[len] == '/');
}

/* Whether @name is all that follows one of the colons in the name of a probe, but for an offset. */
static bool names_function(const char *full, const char *name)
{
	size_t len = strlen(name);

	for (const char *at = strchr(full, ':'); at; at = strchr(at + 1, ':')) {
		if (!strncmp(at + 1, name, len) && (!at[1 + len] || at[1 + len] == '+'))
			return true;
	}
	return false;
}

bool counter_answers_to(const struct tracedec_counter *counter, const char *name)
{
	const char *event = after_core_kind(counter->name);

	if (counter->flags & TRACEDEC_COUNTER_PROBE)
		return !strcmp(counter->name, name) || names_function(counter->name, name);
	return is_spelled(counter->name, name) ||
	       (event ? is_spelled(event + 1, name) : is_spelled(counter->group->name, name));
}

size_t counters_groups(const struct counters *counters)
{
	size_t count = 0;

	array_for_each(counter, &counters->list)
		count += (*counter)->group == *counter;
	return count;
}

const struct tracedec_counter *counters_first_with_values(const struct counters *counters)
{
	array_for_each(counter, &counters->list) {
		if ((*counter)->value)
			return *counter;
	}
	return NULL;
}

const struct tracedec_counter *counters_named(const struct counters *counters, const char *name)
{
	array_for_each(counter, &counters->list) {
		if (!strcmp((*counter)->name, name))
			return *counter;
	}
	return NULL;
}
