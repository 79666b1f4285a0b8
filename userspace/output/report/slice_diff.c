// SPDX-License-Identifier: GPL-2.0-only
#include "output/report/stack_line.h"
#include "output/report/slice_diff.h"
#include "output/tree.h"

#define SIGNIFICANT 5 /* a cause has at least this fraction of the largest excess */
#define BYSTANDER_PERCENT 90

/* What is known of a node of the tree. */
struct finding {
	struct cause cause;
	u64 actual;
	u64 usual; /* summed over the usual slices */
	u64 longest_wait;
	u64 explained; /* by its significant children */
	bool blocked;
};

/* In which of the slices being compared a thread lives. */
struct presence {
	s32 tid;
	bool actual;
	bool usual;
};

struct comparison {
	struct table threads;
	struct labels labels;
	struct tree tree;
	ARRAY(struct finding) findings; /* by node */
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

static bool note_threads(struct comparison *both, const struct slice *slice, bool usual)
{
	for (size_t i = 0; i < slice->profile->nr_threads; i++) {
		struct presence *presence =
			table_add(&both->threads, &slice->profile->threads[i]->thread->tid);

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
static u32 owner_node(struct comparison *both, const struct tracedec_entry *entry)
{
	const struct presence *presence = table_find(&both->threads, &entry->thread->tid);
	bool own = activity_is_blocked(entry->activity) && presence && presence->actual &&
		   presence->usual;

	return tree_child(&both->tree, tree_thread(&both->tree, entry->thread),
			  own ? (u32)entry->thread->tid : UINT32_MAX);
}

static bool add_entry(struct comparison *both, const struct tracedec_entry *entry, bool usual)
{
	const struct tracedec_stack *stack = stack_user_part(entry->stack);
	u64 weight = both->timed ? entry->wall_ns ?: entry->ns : entry->count;
	struct tree *tree = &both->tree;
	u32 thread = owner_node(both, entry);
	u32 state =
		tree_child(tree, thread, labels_text(tree->labels, state_of(entry), LABEL_NOTE));
	u32 node = tree_place_stack(tree, state, stack);

	if (tree->failed || tree->labels->failed)
		return false;
	while (both->findings.count < tree->nodes.count) {
		if (!array_push(&both->findings, (struct finding){}))
			return false;
	}
	for (; node != thread; node = tree_at(tree, node)->parent) {
		struct finding *finding = &both->findings.items[node];

		*(usual ? &finding->usual : &finding->actual) += weight;
		if (!usual && weight > finding->longest_wait) {
			finding->longest_wait = weight;
			finding->blocked = activity_is_blocked(entry->activity);
			finding->cause =
				(struct cause){ entry->thread->name, state_of(entry), stack,
						entry->waker ? entry->waker->name : NULL, 0 };
		}
		stack = stack ? stack->caller : NULL;
	}
	return true;
}

static bool add_slice(struct comparison *both, const struct slice *slice, bool usual)
{
	for (size_t i = 0; i < slice->profile->nr_entries; i++) {
		if (!add_entry(both, slice->profile->entries[i], usual))
			return false;
	}
	return true;
}

static void keep_largest(struct slice_diff *causes, const struct cause *cause)
{
	u32 at = causes->count;

	causes->count = min(causes->count + 1, (u32)MAX_CAUSES);
	for (; at && causes->items[at - 1].excess < cause->excess; at--) {
		if (at < MAX_CAUSES)
			causes->items[at] = causes->items[at - 1];
	}
	if (at < MAX_CAUSES)
		causes->items[at] = *cause;
}

/*
 * A thread that always sleeps waits longer in a longer slice and is no reason for it. Such
 * bystanders count only if nothing else does.
 */
static void choose(struct slice_diff *causes, struct comparison *both, size_t nr_usual,
		   u64 usual_ns)
{
	struct slice_diff bystanders = {};
	u64 least = 1;

	array_for_each(finding, &both->findings) {
		u64 usual = min(finding->usual / nr_usual, finding->actual);

		finding->cause.excess = finding->actual - usual;
		least = max(least, finding->cause.excess / SIGNIFICANT);
	}
	for (size_t node = both->findings.count; node-- > 1;) {
		struct finding *finding = &both->findings.items[node];
		struct finding *parent = &both->findings.items[tree_at(&both->tree, node)->parent];
		bool always =
			finding->blocked && finding->usual >= usual_ns / 100 * BYSTANDER_PERCENT;

		if (finding->cause.excess < least + finding->explained) {
			parent->explained += finding->explained;
			continue;
		}
		parent->explained += finding->cause.excess;
		finding->cause.excess -= finding->explained;
		keep_largest(always ? &bystanders : causes, &finding->cause);
	}
	if (!causes->count)
		*causes = bystanders;
}

int slice_diff_compute(struct slice_diff *causes, const struct slice *slice,
		       const struct slice *const *usual, size_t nr_usual, bool timed,
		       struct tracedec_error *err)
{
	struct comparison both = { .threads = TABLE(struct presence, tid), .timed = timed };
	u64 usual_ns = 0;
	bool ok;

	labels_init(&both.labels, LABEL_FUNCTIONS);
	ok = !tree_init(&both.tree, &both.labels, err) && note_threads(&both, slice, false);
	for (size_t i = 0; ok && i < nr_usual; i++)
		ok = note_threads(&both, usual[i], true);
	ok = ok && add_slice(&both, slice, false);
	for (size_t i = 0; ok && i < nr_usual; i++) {
		ok = add_slice(&both, usual[i], true);
		usual_ns += usual[i]->traced_ns;
	}
	causes->count = 0;
	if (ok && nr_usual)
		choose(causes, &both, nr_usual, usual_ns);
	array_free(&both.findings);
	table_free(&both.threads);
	tree_free(&both.tree);
	labels_free(&both.labels);
	return ok ? 0 : fail_memory(err);
}
