// SPDX-License-Identifier: GPL-2.0-only
#include "output/diff/diff.h"
#include "output/diff/matching.h"
#include "output/export/folded.h"

static int check_options(const struct tracedec_view_opts *opts, u32 flags,
			 struct tracedec_error *err)
{
	if (flags & ~TRACEDEC_DIFF_ABSOLUTE)
		return fail(err, -EINVAL, "a diff's flags hold a value that this library lacks");
	if (opts->by != TRACEDEC_BY_FUNCTION && opts->by != TRACEDEC_BY_MODULE)
		return fail(err, -EINVAL, "a diff is by function or by module");
	if (opts->flags & TRACEDEC_VIEW_WAKERS)
		return fail(err, -EINVAL, "a diff does not compare wakers; use --time blocked");
	return 0;
}

int tracedec_diff_new(const struct tracedec_view_opts *opts, uint32_t flags,
		      struct tracedec_diff **result, struct tracedec_error *err)
{
	struct tracedec_diff *diff = calloc(1, sizeof(*diff));
	int ret;

	if (!diff)
		return fail_memory(err);
	diff->absolute = flags & TRACEDEC_DIFF_ABSOLUTE;
	labels_init(&diff->labels, LABEL_FUNCTIONS);
	ret = view_copy_opts(&diff->opts, opts, err);
	diff->opts.size = sizeof(diff->opts);
	ret = ret ?: check_options(&diff->opts, flags, err);
	ret = ret ?: runs_init(&diff->runs, err);
	ret = ret ?: tree_init(&diff->tree, &diff->labels, err);
	if (ret)
		tracedec_diff_free(diff);
	else
		*result = diff;
	return ret;
}

void tracedec_diff_free(struct tracedec_diff *diff)
{
	if (!diff)
		return;
	array_free(&diff->list);
	array_free(&diff->calls.all);
	array_free(&diff->functions.all);
	tree_free(&diff->tree);
	labels_free(&diff->labels);
	runs_free(&diff->runs);
	free(diff);
}

static bool has_periods(const struct tracedec_profile *profile)
{
	for (size_t i = 0; i < profile->nr_entries; i++) {
		if (profile->entries[i]->period)
			return true;
	}
	return false;
}

int tracedec_diff_add(struct tracedec_diff *diff, uint32_t side, const char *name,
		      struct tracedec_session *session, const struct tracedec_profile *profile,
		      struct tracedec_error *err)
{
	struct tracedec_view_opts opts = diff->opts;
	const struct tracedec_status *status;
	struct view view;
	int ret;

	if (side >= NR_SIDES)
		return fail(err, -EINVAL, "a run is either before or after");
	if (diff->finished)
		return fail(err, -EBUSY, "a diff takes no more runs once it has given a result");
	/* Periods are time or events, whatever the rate at which each run was sampled. */
	if (diff->absolute && opts.time == TRACEDEC_TIME_CPU && !opts.weight &&
	    !(opts.flags & TRACEDEC_VIEW_UNWEIGHTED) && has_periods(profile))
		opts.weight = TRACEDEC_WEIGHT_PERIOD;
	ret = view_init(&view, profile, &opts, err);
	ret = ret ?: tracedec_status(session, &status, err);
	ret = ret ?: runs_add(&diff->runs, side, name, &view, status, err);
	view_free(&view);
	return ret;
}

static bool match_stacks(struct tracedec_diff *diff)
{
	u32 *labels = match_labels(&diff->runs, diff->opts.by == TRACEDEC_BY_MODULE, &diff->labels);
	u32 *nodes = labels ? tree_merge(&diff->tree, &diff->runs.tree, labels) : NULL;

	free(labels);
	if (!nodes)
		return false;
	array_for_each(run, &diff->runs.all) {
		array_for_each(stack, &run->stacks)
			stack->node = nodes[stack->node];
	}
	free(nodes);
	return true;
}

static int compare_runs(struct tracedec_diff *diff, struct tracedec_error *err)
{
	const struct change_input input = { &diff->runs, &diff->tree, &diff->opts, diff->absolute };
	int ret = match_stacks(diff) ? 0 : fail_memory(err);

	ret = ret ?: changes_by_function(&diff->functions, &input, err);
	if (diff->opts.callers || diff->opts.callees)
		ret = ret ?: changes_of_call_tree(&diff->calls, &input, err);
	array_for_each(change, &diff->functions.all) {
		if (!ret && !array_push(&diff->list, &change->public))
			ret = fail_memory(err);
	}
	return ret;
}

int diff_finish(struct tracedec_diff *diff, struct tracedec_error *err)
{
	unsigned int before, after;

	runs_sum_side(&diff->runs, TRACEDEC_BEFORE, &before);
	runs_sum_side(&diff->runs, TRACEDEC_AFTER, &after);
	if (!before || !after)
		return fail(err, -EINVAL, "a diff needs a run on each side");
	if (!diff->finished)
		diff->failure.code = compare_runs(diff, &diff->failure);
	diff->finished = true;
	if (diff->failure.code && err)
		*err = diff->failure;
	return diff->failure.code;
}

int tracedec_diff_changes(struct tracedec_diff *diff, const struct tracedec_change *const **changes,
			  size_t *count, struct tracedec_error *err)
{
	int ret = diff_finish(diff, err);

	*changes = diff->list.items;
	*count = ret ? 0 : diff->list.count;
	return ret;
}

u64 *diff_node_weights(const struct tracedec_diff *diff, u8 side)
{
	u64 *weights = calloc(diff->tree.nodes.count, sizeof(*weights));

	array_for_each(run, &diff->runs.all) {
		array_for_each(stack, &run->stacks) {
			if (weights && run->side == side)
				weights[stack->node] += stack->sum.weight;
		}
	}
	return weights;
}

/* Returns the first column for folded_write(), or NULL. */
static u64 *place_folded(const struct tracedec_diff *diff, struct tree *tree)
{
	u32 *labels = calloc(diff->labels.all.count, sizeof(*labels)), *nodes = NULL;
	u64 *before = calloc(diff->tree.nodes.count, sizeof(*before));

	for (u32 i = 0; labels && i < diff->labels.all.count; i++)
		labels[i] = labels_copy(tree->labels, labels_at(&diff->labels, i));
	if (labels && before && !tree->labels->failed)
		nodes = tree_merge(tree, &diff->tree, labels);
	free(labels);
	if (!nodes) {
		free(before);
		return NULL;
	}
	array_for_each(run, &diff->runs.all) {
		array_for_each(stack, &run->stacks) {
			tree_at(tree, nodes[stack->node])->self += stack->sum.weight;
			if (run->side == TRACEDEC_BEFORE)
				before[nodes[stack->node]] += stack->sum.weight;
		}
	}
	free(nodes);
	return before;
}

int tracedec_diff_export_folded(struct tracedec_diff *diff, FILE *out, struct tracedec_error *err)
{
	struct labels labels;
	struct tree tree = {};
	u64 *before = NULL;
	int ret = diff_finish(diff, err);

	labels_init(&labels, LABEL_FOLDED);
	ret = ret ?: tree_init(&tree, &labels, err);
	if (!ret) {
		before = place_folded(diff, &tree);
		ret = before ? folded_write(&tree, before, out, err) : fail_memory(err);
	}
	free(before);
	tree_free(&tree);
	labels_free(&labels);
	return ret;
}
