// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "output/call_tree.h"
#include "output/diff/changes.h"

/* Self and total weights by row and run, and then their comparisons by row. */
struct weights_by_run {
	size_t nr_rows;
	size_t nr_runs;
	u8 *sides;
	struct weight_sum *wholes;
	struct weight_sum *self;
	struct weight_sum *total;
	struct comparison *self_changes;
	struct comparison *total_changes;
};

static bool weights_by_run_init(struct weights_by_run *weights, const struct runs *runs,
				size_t nr_rows)
{
	size_t nr_runs = runs->all.count;

	*weights = (struct weights_by_run){
		.nr_rows = nr_rows,
		.nr_runs = nr_runs,
		.sides = calloc(nr_runs, 1),
		.wholes = calloc(nr_runs, sizeof(struct weight_sum)),
		.self = calloc(nr_rows * nr_runs, sizeof(struct weight_sum)),
		.total = calloc(nr_rows * nr_runs, sizeof(struct weight_sum)),
		.self_changes = calloc(nr_rows, sizeof(struct comparison)),
		.total_changes = calloc(nr_rows, sizeof(struct comparison)),
	};
	if (!weights->sides || !weights->wholes || !weights->self || !weights->total ||
	    !weights->self_changes || !weights->total_changes)
		return false;
	for (size_t run = 0; run < nr_runs; run++) {
		weights->sides[run] = runs->all.items[run].side;
		array_for_each(stack, &runs->all.items[run].stacks)
			weight_sum_add(&weights->wholes[run], stack->sum);
	}
	return true;
}

static void weights_by_run_free(struct weights_by_run *weights)
{
	free(weights->sides);
	free(weights->wholes);
	free(weights->self);
	free(weights->total);
	free(weights->self_changes);
	free(weights->total_changes);
}

static bool weights_by_run_compare(struct weights_by_run *weights, bool absolute, bool disjoint)
{
	const struct experiment experiment = { weights->nr_runs, weights->sides, weights->wholes,
					       absolute };

	return compare_rows(&experiment, weights->self, weights->nr_rows, disjoint,
			    weights->self_changes) &&
	       compare_rows(&experiment, weights->total, weights->nr_rows, false,
			    weights->total_changes);
}

static struct change change_of(const struct weights_by_run *weights, size_t row,
			       const struct labels *labels, u32 label)
{
	const struct comparison *self = &weights->self_changes[row];
	const struct comparison *total = &weights->total_changes[row];

	return (struct change){
		.public = { .name = labels_at(labels, label)->name,
			    .module = labels_at(labels, label)->module,
			    .before = 100 * self->share[TRACEDEC_BEFORE],
			    .after = 100 * self->share[TRACEDEC_AFTER],
			    .before_total = 100 * total->share[TRACEDEC_BEFORE],
			    .after_total = 100 * total->share[TRACEDEC_AFTER],
			    .low = 100 * self->low,
			    .high = 100 * self->high,
			    .significant = self->significant },
		.self = *self,
		.total = *total,
		.label = label,
		.parent = -1,
	};
}

/* A function that recurses counts once for each stack. */
static bool sum_functions(struct weights_by_run *weights, const struct change_input *input)
{
	const struct tree *tree = input->stacks;
	const void **counted = calloc(weights->nr_rows, sizeof(*counted)); /* the last stack */

	for (size_t run = 0; counted && run < weights->nr_runs; run++) {
		array_for_each(stack, &input->runs->all.items[run].stacks) {
			u32 self = stack->node;
			size_t row;

			for (u32 i = 0; i < stack->below_self; i++)
				self = tree_at(tree, self)->parent;
			row = tree_at(tree, self)->label;
			weight_sum_add(&weights->self[row * weights->nr_runs + run], stack->sum);
			for (u32 i = stack->node; i != TREE_ROOT; i = tree_at(tree, i)->parent) {
				row = tree_at(tree, i)->label;
				if (counted[row] != stack)
					weight_sum_add(
						&weights->total[row * weights->nr_runs + run],
						stack->sum);
				counted[row] = stack;
			}
		}
	}
	free(counted);
	return counted;
}

static int by_size(const struct comparison *a, const struct comparison *b)
{
	return compare(b->significant, a->significant) ?:
		       compare(fabs(comparison_change(b)), fabs(comparison_change(a)));
}

static int by_self(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	int order = by_size(&a->self, &b->self) ?: by_size(&a->total, &b->total);

	order = order ?: compare(b->public.after, a->public.after);
	order = order ?: strcmp(a->public.name, b->public.name);
	return order ?: compare(a->label, b->label);
}

static int by_total(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return by_size(&a->total, &b->total) ?: by_self(a, b);
}

int changes_by_function(struct changes *changes, const struct change_input *input,
			struct tracedec_error *err)
{
	const struct labels *labels = input->stacks->labels;
	struct weights_by_run weights;
	bool ok = weights_by_run_init(&weights, input->runs, labels->all.count) &&
		  sum_functions(&weights, input) &&
		  weights_by_run_compare(&weights, input->absolute, true);

	for (u32 i = 0; ok && i < labels->all.count; i++) {
		u32 kind = labels_at(labels, i)->kind;

		if (kind != LABEL_THREAD && kind != LABEL_INCOMPLETE)
			ok = array_push(&changes->all, change_of(&weights, i, labels, i));
	}
	weights_by_run_free(&weights);
	array_sort(&changes->all,
		   input->opts->flags & TRACEDEC_VIEW_SORT_TOTAL ? by_total : by_self);
	return ok ? 0 : fail_memory(err);
}

/* Returns the node of the call tree for each leaf of the stacks, or NULL. */
static u32 *fold_stacks(struct call_tree *calls, const struct change_input *input)
{
	u32 *ends = calloc(input->stacks->nodes.count, sizeof(*ends));

	array_for_each(run, &input->runs->all) {
		array_for_each(stack, &run->stacks) {
			if (ends && ends[stack->node] == TREE_ROOT)
				ends[stack->node] =
					call_tree_place(calls, input->stacks, stack->node);
		}
	}
	return ends;
}

static void sum_call_tree(struct weights_by_run *weights, const struct tree *tree,
			  const struct runs *runs, const u32 *ends)
{
	for (size_t run = 0; run < weights->nr_runs; run++) {
		array_for_each(stack, &runs->all.items[run].stacks) {
			u32 node = ends[stack->node];

			if (node != TREE_ROOT)
				weight_sum_add(&weights->self[node * weights->nr_runs + run],
					       stack->sum);
			for (; node != TREE_ROOT; node = tree_at(tree, node)->parent)
				weight_sum_add(&weights->total[node * weights->nr_runs + run],
					       stack->sum);
		}
	}
}

struct pending_node {
	struct change change;
	u32 node;
};

static int smallest_first(const void *left, const void *right)
{
	return by_total(right, left);
}

static bool list_call_tree(struct changes *changes, const struct weights_by_run *weights,
			   const struct tree *tree)
{
	struct pending_node *pending = calloc(tree->nodes.count, sizeof(*pending));
	struct pending_node next = { .node = TREE_ROOT };
	bool ok = pending && array_reserve(&changes->all, tree->nodes.count);
	size_t count = 0;

	while (ok) {
		size_t first = count;

		for (u32 i = tree_at(tree, next.node)->child; i; i = tree_at(tree, i)->sibling) {
			struct change child =
				change_of(weights, i, tree->labels, tree_at(tree, i)->label);

			child.parent = (s64)changes->all.count - 1;
			child.depth = next.node == TREE_ROOT ? 0 : next.change.depth + 1;
			if (tree_label(tree, i)->kind != LABEL_THREAD)
				pending[count++] = (struct pending_node){ child, i };
		}
		qsort(pending + first, count - first, sizeof(*pending), smallest_first);
		if (!count)
			break;
		next = pending[--count];
		changes->all.items[changes->all.count++] = next.change;
	}
	free(pending);
	return ok;
}

int changes_of_call_tree(struct changes *changes, const struct change_input *input,
			 struct tracedec_error *err)
{
	struct call_tree calls = {};
	struct weights_by_run weights = {};
	int ret = call_tree_init(&calls, input->stacks->labels, input->opts, err);
	u32 *ends = ret ? NULL : fold_stacks(&calls, input);

	ret = ret ?: tree_finish(&calls.tree, err);
	if (!ret && !(ends && weights_by_run_init(&weights, input->runs, calls.tree.nodes.count)))
		ret = fail_memory(err);
	if (!ret) {
		sum_call_tree(&weights, &calls.tree, input->runs, ends);
		if (!weights_by_run_compare(&weights, input->absolute, false) ||
		    !list_call_tree(changes, &weights, &calls.tree))
			ret = fail_memory(err);
	}
	free(ends);
	weights_by_run_free(&weights);
	call_tree_free(&calls);
	return ret;
}
