// SPDX-License-Identifier: GPL-2.0-only
#include "output/report/stack_line.h"
#include "output/report/slice_diff.h"
#include "output/tree.h"

#define MIN_EXCESS_DIVISOR 5 /* an excess is reported if it has 1/5 of the largest */
#define ALWAYS_BLOCKED_PERCENT 90

/* The weights of one node of the tree. */
struct node_weights {
	struct excess excess;
	u64 actual;
	u64 usual; /* summed over the usual slices */
	u64 longest_wait;
	u64 explained; /* by its significant children */
	u32 state; /* the node above it that has all of its thread's time in this state */
	bool blocked;
};

/* In which of the slices being compared a thread lives. */
struct presence {
	s32 tid;
	bool actual;
	bool usual;
};

struct slice_comparison {
	struct table threads;
	struct labels labels;
	struct tree tree;
	ARRAY(struct node_weights) weights; /* by node */
	bool timed;
};

bool slice_diff_is_timed(const struct tracedec_profile *whole)
{
	for (size_t i = 0; i < whole->nr_entries; i++) {
		if (whole->entries[i]->ns)
			return true;
	}
	return false;
}

static const char *state_of(const struct tracedec_entry *entry)
{
	if (activity_is_blocked(entry->activity))
		return "waited";
	return entry->activity == TRACEDEC_RUNNABLE ? "was runnable" : "ran";
}

static bool add_threads(struct slice_comparison *comparison, const struct slice_profile *sum,
			bool usual)
{
	for (size_t i = 0; i < sum->profile->nr_threads; i++) {
		struct presence *presence =
			table_add(&comparison->threads, &sum->profile->threads[i]->thread->tid);

		if (!presence)
			return false;
		*(usual ? &presence->usual : &presence->actual) = true;
	}
	return true;
}

/*
 * Work adds up over the threads of one name, but waits that run side by side do not. So a thread's
 * waits are compared with its own, if it lives long enough to have any to compare with.
 */
static u32 owner_node(struct slice_comparison *comparison, const struct tracedec_entry *entry)
{
	const struct presence *presence = table_find(&comparison->threads, &entry->thread->tid);
	bool own = activity_is_blocked(entry->activity) && presence && presence->actual &&
		   presence->usual;

	return tree_child(&comparison->tree, tree_thread(&comparison->tree, entry->thread),
			  own ? (u32)entry->thread->tid : UINT32_MAX);
}

static bool add_entry(struct slice_comparison *comparison, const struct tracedec_entry *entry,
		      bool usual)
{
	const struct tracedec_stack *stack = stack_user_part(entry->stack);
	u64 weight = comparison->timed ? entry->wall_ns ?: entry->ns : entry->count;
	struct tree *tree = &comparison->tree;
	u32 thread = owner_node(comparison, entry);
	u32 state =
		tree_child(tree, thread, labels_text(tree->labels, state_of(entry), LABEL_TEXT));
	u32 node = tree_place_stack(tree, state, stack);

	if (tree->failed || tree->labels->failed)
		return false;
	while (comparison->weights.count < tree->nodes.count) {
		if (!array_push(&comparison->weights, (struct node_weights){}))
			return false;
	}
	for (; node != thread; node = tree_at(tree, node)->parent) {
		struct node_weights *weights = &comparison->weights.items[node];

		weights->state = state;
		*(usual ? &weights->usual : &weights->actual) += weight;
		if (!usual && weight > weights->longest_wait) {
			weights->longest_wait = weight;
			weights->blocked = activity_is_blocked(entry->activity);
			weights->excess = (struct excess){ entry->thread->name,
							   state_of(entry),
							   stack,
							   entry_incomplete_label(entry),
							   entry->waker ? entry->waker->name : NULL,
							   0 };
		}
		stack = stack ? stack->caller : NULL;
	}
	return true;
}

static bool add_slice(struct slice_comparison *comparison, const struct slice_profile *sum,
		      bool usual)
{
	for (size_t i = 0; i < sum->profile->nr_entries; i++) {
		if (!add_entry(comparison, sum->profile->entries[i], usual))
			return false;
	}
	return true;
}

static void keep_largest(struct slice_diff *diff, const struct excess *excess)
{
	u32 at = diff->count;

	diff->count = min(diff->count + 1, (u32)MAX_EXCESSES);
	for (; at && diff->items[at - 1].amount < excess->amount; at--) {
		if (at < MAX_EXCESSES)
			diff->items[at] = diff->items[at - 1];
	}
	if (at < MAX_EXCESSES)
		diff->items[at] = *excess;
}

/*
 * A thread that always sleeps waits longer in a longer slice, but it did not make the slice long.
 * That is so if it waits where it usually does, or for the whole slice.
 */
static bool is_always_blocked(const struct slice_comparison *comparison,
			      const struct node_weights *weights, u64 usual_ns, u64 actual_ns)
{
	u64 usually_blocked = comparison->weights.items[weights->state].usual;

	return weights->blocked && usually_blocked >= usual_ns / 100 * ALWAYS_BLOCKED_PERCENT &&
	       (weights->usual >= usually_blocked / 2 || weights->actual >= actual_ns);
}

/* The excess of a thread that always sleeps is reported only if there is no other. */
static void choose_excesses(struct slice_diff *diff, struct slice_comparison *comparison,
			    size_t nr_usual, u64 usual_ns, u64 actual_ns)
{
	struct slice_diff always_blocked = {};
	u64 least = 1;

	array_for_each(weights, &comparison->weights) {
		u64 usual = min(weights->usual / nr_usual, weights->actual);

		weights->excess.amount = weights->actual - usual;
		least = max(least, weights->excess.amount / MIN_EXCESS_DIVISOR);
	}
	for (size_t node = comparison->weights.count; node-- > 1;) {
		struct node_weights *weights = &comparison->weights.items[node];
		struct node_weights *parent =
			&comparison->weights.items[tree_at(&comparison->tree, node)->parent];
		bool always = is_always_blocked(comparison, weights, usual_ns, actual_ns);

		if (weights->excess.amount < least + weights->explained) {
			parent->explained += weights->explained;
			continue;
		}
		parent->explained += weights->excess.amount;
		weights->excess.amount -= weights->explained;
		keep_largest(always ? &always_blocked : diff, &weights->excess);
	}
	if (!diff->count)
		*diff = always_blocked;
}

int slice_diff_compute(struct slice_diff *diff, const struct slice_profile *sum,
		       const struct slice_profile *usual, size_t nr_usual, bool timed,
		       struct tracedec_error *err)
{
	struct slice_comparison comparison = { .threads = TABLE(struct presence, tid),
					       .timed = timed };
	u64 usual_ns = 0;
	bool ok;

	labels_init(&comparison.labels, LABEL_FUNCTIONS);
	ok = !tree_init(&comparison.tree, &comparison.labels, err) &&
	     add_threads(&comparison, sum, false);
	for (size_t i = 0; ok && i < nr_usual; i++)
		ok = add_threads(&comparison, &usual[i], true);
	ok = ok && add_slice(&comparison, sum, false);
	for (size_t i = 0; ok && i < nr_usual; i++) {
		ok = add_slice(&comparison, &usual[i], true);
		usual_ns += usual[i].slice->traced_ns;
	}
	diff->count = 0;
	if (ok && nr_usual)
		choose_excesses(diff, &comparison, nr_usual, usual_ns, sum->slice->traced_ns);
	array_free(&comparison.weights);
	table_free(&comparison.threads);
	tree_free(&comparison.tree);
	labels_free(&comparison.labels);
	return ok ? 0 : fail_memory(err);
}
