// SPDX-License-Identifier: GPL-2.0-only
#include "output/diff/runs.h"
#include "output/program_frames.h"
#include "output/report/summary.h"

int runs_init(struct runs *runs, struct tracedec_error *err)
{
	labels_init(&runs->labels, LABEL_FUNCTIONS);
	return tree_init(&runs->tree, &runs->labels, err);
}

void runs_free(struct runs *runs)
{
	array_for_each(run, &runs->all) {
		array_free(&run->stacks);
		array_free(&run->health);
	}
	array_free(&runs->all);
	array_free(&runs->modules);
	tree_free(&runs->tree);
	labels_free(&runs->labels);
	arena_free(&runs->strings);
}

/* The length of an event's name without perf's modifiers, such as ":ppp". */
static size_t plain_length(const char *event)
{
	const char *colon = strrchr(event, ':');

	if (colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWe")])
		return colon - event;
	return strlen(event);
}

static bool same_name(const char *a, const char *b)
{
	return plain_length(a) == plain_length(b) && !strncmp(a, b, plain_length(a));
}

static bool is_clock(const char *event)
{
	return same_name(event, "cpu-clock") || same_name(event, "task-clock");
}

static int fail_other_event(const struct runs *runs, const char *name, const char *event,
			    const struct tracedec_status *status, struct tracedec_error *err)
{
	struct buffer choices = {};
	int ret;

	for (size_t i = 0; i < status->nr_counters; i++)
		buffer_printf(&choices, "%s%s", i ? ", " : "", status->counters[i]->name);
	if (choices.failed)
		ret = fail_memory(err);
	else
		ret = fail(
			err, -EINVAL,
			"%s counts %s, but %s counts %s; record both with the same -e, or choose with --event (%s has %s)",
			runs->all.items[0].name, runs->event, name, event, name, choices.data);
	buffer_free(&choices);
	return ret;
}

/* The first run sets the event and the unit. */
static int check_comparable(struct runs *runs, const char *name, const struct view *view,
			    const struct tracedec_status *status, struct tracedec_error *err)
{
	const char *event = NULL, *unit = view->unit;
	struct tracedec_error why;

	if (summary_explain_empty(view, status, &why))
		return fail(err, -ENODATA, "%s has nothing to compare: %s", name, why.message);
	if (view->opts.time == TRACEDEC_TIME_CPU)
		event = view->profile->counter->name;
	if (event && !strcmp(unit, "period") && (is_clock(event) || view->profile->mixed))
		unit = "ns";
	if (!runs->all.count) {
		runs->unit = unit;
		runs->event = event ? arena_strdup(&runs->strings, event) : NULL;
		return event && !runs->event ? fail_memory(err) : 0;
	}
	if (event && !same_name(event, runs->event) && !(is_clock(event) && is_clock(runs->event)))
		return fail_other_event(runs, name, event, status, err);
	if (strcmp(unit, runs->unit))
		return fail(err, -EINVAL,
			    "%s is measured in %s, but %s in %s; compare their shares of samples",
			    runs->all.items[0].name, runs->unit, name, unit);
	return 0;
}

struct diff_module *runs_find_module(const struct runs *runs, const char *name)
{
	array_for_each(module, &runs->modules) {
		if (!strcmp(module->name, name))
			return module;
	}
	return NULL;
}

static bool add_module(struct runs *runs, u8 side, const struct tracedec_module *module)
{
	struct diff_module *known = runs_find_module(runs, module->name);

	if (!known) {
		const struct diff_module added = {
			.name = arena_strdup(&runs->strings, module->name),
			.build_id = arena_strdup(&runs->strings, module->build_id),
		};

		if (!added.name || !added.build_id || !array_push(&runs->modules, added))
			return false;
		known = &runs->modules.items[runs->modules.count - 1];
	}
	known->sides |= BIT(side);
	if (*known->build_id && *module->build_id && strcmp(known->build_id, module->build_id))
		known->rebuilt = true;
	return true;
}

static bool add_modules(struct runs *runs, u8 side, const struct tracedec_profile *profile)
{
	struct table seen = TABLE_OF_KEYS(const void *);
	const struct tracedec_module *last = NULL, **module;
	bool ok = true;

	for (size_t i = 0; ok && i < profile->nr_entries; i++) {
		for (const struct tracedec_stack *stack = profile->entries[i]->stack; ok && stack;
		     stack = stack->caller) {
			if (stack->frame->module != last)
				ok = table_add(&seen, &stack->frame->module);
			last = stack->frame->module;
		}
	}
	table_for_each(module, &seen)
		ok = ok && add_module(runs, side, *module);
	table_free(&seen);
	return ok;
}

/* The events of an entry are taken to have equal weights. */
static bool place_entries(struct diff_run *run, struct tree *tree, const struct view *view)
{
	for (size_t i = 0; i < view->profile->nr_entries; i++) {
		const struct tracedec_entry *entry = view->profile->entries[i];
		double weight = view->weights[i];
		struct run_stack stack = {
			.sum = { weight, weight * weight / max(entry->count, (u64)1) },
		};

		if (!view->weights[i])
			continue;
		stack.node = tree_place(tree, tree_thread(tree, entry->thread), entry);
		stack.below_self = entry_frames_below_self(entry);
		if (entry_incomplete_label(entry) || entry->stack_flags & TRACEDEC_STACK_GAP)
			run->incomplete += view->weights[i];
		if (!array_push(&run->stacks, stack))
			return false;
	}
	return !tree->failed && !tree->labels->failed;
}

/* Moves the stacks of a run from a tree that refers to its session into the tree of all runs. */
static bool move_stacks(struct runs *runs, struct diff_run *run, const struct tree *from)
{
	u32 *labels = calloc(from->labels->all.count + 1, sizeof(*labels));
	u32 *nodes = NULL;

	for (u32 i = 0; labels && i < from->labels->all.count; i++)
		labels[i] = labels_copy(&runs->labels, labels_at(from->labels, i));
	if (labels && !runs->labels.failed)
		nodes = tree_merge(&runs->tree, from, labels);
	free(labels);
	if (!nodes)
		return false;
	array_for_each(stack, &run->stacks)
		stack->node = nodes[stack->node];
	free(nodes);
	return true;
}

static int add_stacks(struct runs *runs, struct diff_run *run, const struct view *view,
		      struct tracedec_error *err)
{
	struct labels labels;
	struct tree tree;
	int ret;

	labels_init(&labels, LABEL_FUNCTIONS);
	ret = tree_init(&tree, &labels, err);
	if (!ret && !(place_entries(run, &tree, view) && move_stacks(runs, run, &tree)))
		ret = fail_memory(err);
	tree_free(&tree);
	labels_free(&labels);
	return ret;
}

static bool add_health(struct runs *runs, struct diff_run *run,
		       const struct tracedec_status *status)
{
	for (size_t i = 0; i < status->nr_health; i++) {
		const struct tracedec_health copy = {
			.code = arena_strdup(&runs->strings, status->health[i]->code),
			.message = arena_strdup(&runs->strings, status->health[i]->message),
		};

		if (!copy.code || !copy.message || !array_push(&run->health, copy))
			return false;
	}
	return true;
}

int runs_add(struct runs *runs, u8 side, const char *name, const struct view *view,
	     const struct tracedec_status *status, struct tracedec_error *err)
{
	const struct tracedec_profile *profile = view->profile;
	struct diff_run run = {
		.name = arena_strdup(&runs->strings, name),
		.side = side,
		.samples = profile->samples,
		.lost = status->lost,
		.duration_ns = profile->end_ns - min(profile->start_ns, profile->end_ns),
		.total = view->total,
	};
	int ret = check_comparable(runs, name, view, status, err);

	ret = ret ?: add_stacks(runs, &run, view, err);
	if (!ret && !(run.name && add_modules(runs, side, profile) &&
		      add_health(runs, &run, status) && array_push(&runs->all, run)))
		ret = fail_memory(err);
	if (ret) {
		array_free(&run.stacks);
		array_free(&run.health);
	}
	return ret;
}

struct diff_run runs_sum_side(const struct runs *runs, u8 side, unsigned int *count)
{
	struct diff_run sum = {};

	*count = 0;
	array_for_each(run, &runs->all) {
		if (run->side != side)
			continue;
		sum.samples += run->samples;
		sum.lost = add_capped(sum.lost, run->lost);
		sum.duration_ns = add_capped(sum.duration_ns, run->duration_ns);
		sum.total = add_capped(sum.total, run->total);
		sum.incomplete = add_capped(sum.incomplete, run->incomplete);
		++*count;
	}
	return sum;
}
