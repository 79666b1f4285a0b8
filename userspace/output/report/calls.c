// SPDX-License-Identifier: GPL-2.0-only
#include "output/call_tree.h"
#include "output/program_frames.h"
#include "output/report/calls.h"

#define DEFAULT_LINES 50 /* about as many as text shows */
#define SMALLEST_BRANCH 200 /* text sums up those under this fraction of the function's total */
#define MAX_INDENT 40 /* levels; deeper forks are drawn at this one */

/*
 * A node of the result, in the order in which it is shown. A chain is a function and those that
 * follow it as only callers, without a loss of weight. They are adjacent in that order.
 */
struct branch {
	u32 node;
	u32 parent; /* a branch */
	u32 depth;
	u32 rank; /* among its siblings, heaviest first */
	u64 from_here; /* its weight and that of the siblings that follow */
	u32 siblings; /* itself included */
	u32 chain_index; /* in its chain, from 0 */
	u32 chain_length; /* of its chain, without the frames that start every thread */
};

struct calls {
	const struct view *view;
	struct labels labels;
	struct call_tree folded;
	ARRAY(struct branch) branches;
	u64 least_shown;
	u32 chain_lines; /* the most that text spends on a chain */
};

static int lightest_first(const void *left, const void *right, void *tree)
{
	u32 a = ((const struct branch *)left)->node, b = ((const struct branch *)right)->node;

	return compare(tree_at(tree, a)->total, tree_at(tree, b)->total) ?:
		       label_order(tree_label(tree, b), tree_label(tree, a));
}

static bool is_deepest(const struct calls *calls, const struct branch *branch)
{
	return calls->view->opts.depth && branch->depth >= calls->view->opts.depth;
}

/* Lists the nodes depth first, with the heavier of two siblings first. */
static bool list_branches(struct calls *calls)
{
	struct tree *tree = &calls->folded.tree;
	struct branch *pending = calloc(tree->nodes.count, sizeof(*pending));
	u32 count = 0;

	if (!pending || !array_reserve(&calls->branches, tree->nodes.count)) {
		free(pending);
		return false;
	}
	pending[count++] =
		(struct branch){ .node = tree_at(tree, TREE_ROOT)->child, .siblings = 1 };
	while (count) {
		struct branch branch = pending[--count];
		u32 first = count, index = calls->branches.count++;
		u64 sum = 0;

		calls->branches.items[index] = branch;
		if (is_deepest(calls, &branch))
			continue;
		for (u32 i = tree_at(tree, branch.node)->child; i; i = tree_at(tree, i)->sibling)
			pending[count++] = (struct branch){ .node = i,
							    .parent = index,
							    .depth = branch.depth + 1 };
		qsort_r(pending + first, count - first, sizeof(*pending), lightest_first, tree);
		for (u32 i = first; i < count; i++) {
			sum += tree_at(tree, pending[i].node)->total;
			pending[i].from_here = sum;
			pending[i].rank = count - 1 - i;
			pending[i].siblings = count - first;
		}
	}
	free(pending);
	return true;
}

static int heaviest_first(const void *left, const void *right)
{
	return compare(*(const u64 *)right, *(const u64 *)left);
}

static u64 total_of(const struct calls *calls, const struct branch *branch)
{
	return tree_at(&calls->folded.tree, branch->node)->total;
}

/* Returns how many of the @count branches of a chain come before the code that starts a thread. */
static u32 without_thread_start(const struct calls *calls, const struct branch *first, u32 count)
{
	const struct tree *tree = &calls->folded.tree;

	if (calls->view->opts.flags & TRACEDEC_VIEW_ALL ||
	    tree_at(tree, first[count - 1].node)->child)
		return count;
	for (; count > 1; count--) {
		const struct label *last = tree_label(tree, first[count - 1].node);

		if (!function_starts_threads(last->name) && !module_is_system_library(last->module))
			break;
	}
	return count;
}

/* Callees form no chains, since the last of them is the one that matters. */
static void find_chains(struct calls *calls)
{
	struct branch *first = calls->branches.items, *end = first + calls->branches.count;

	for (u32 count; first < end; first += count) {
		u32 chain_length;

		for (count = 1; calls->folded.upwards && first + count < end; count++) {
			if (first[count].depth != first->depth + count ||
			    total_of(calls, first + count) != total_of(calls, first))
				break;
		}
		chain_length = without_thread_start(calls, first, count);
		for (u32 i = 0; i < count; i++) {
			first[i].chain_index = i;
			first[i].chain_length = chain_length;
		}
	}
}

/* No node outweighs its parent, so the heaviest chains always form a tree. */
static bool choose_least_shown(struct calls *calls, size_t limit)
{
	u64 *totals = calloc(calls->branches.count, sizeof(*totals));
	size_t count = 0;

	if (!totals)
		return false;
	array_for_each(branch, &calls->branches) {
		if (!branch->chain_index)
			totals[count++] = total_of(calls, branch);
	}
	if (!calls->view->opts.limit)
		calls->least_shown = totals[0] / SMALLEST_BRANCH;
	qsort(totals, count, sizeof(*totals), heaviest_first);
	if (count > limit)
		calls->least_shown = max(calls->least_shown, totals[limit] + 1);
	free(totals);
	return true;
}

static size_t count_lines(const struct calls *calls, u32 chain_lines)
{
	size_t lines = 0;

	array_for_each(branch, &calls->branches)
		lines += branch->chain_index < min(branch->chain_length, chain_lines) &&
			 total_of(calls, branch) >= calls->least_shown;
	return lines;
}

/* Every chain that is heavy enough gets one line, and the chains share the lines that are left. */
static bool choose_lines(struct calls *calls)
{
	size_t limit = view_limit(calls->view, DEFAULT_LINES);

	find_chains(calls);
	calls->chain_lines = UINT32_MAX;
	if (limit == SIZE_MAX)
		return true;
	if (!choose_least_shown(calls, limit))
		return false;
	if (count_lines(calls, UINT32_MAX) <= limit)
		return true;
	for (calls->chain_lines = 1; count_lines(calls, calls->chain_lines + 1) <= limit;)
		calls->chain_lines++;
	return true;
}

static int build(struct calls *calls, const struct tree *stacks, struct tracedec_error *err)
{
	int ret = call_tree_init(&calls->folded, &calls->labels, &calls->view->opts, err);

	if (ret)
		return ret;
	for (u32 leaf = 1; leaf < stacks->nodes.count; leaf++) {
		u64 weight = tree_at(stacks, leaf)->self;
		u32 node = weight ? call_tree_place(&calls->folded, stacks, leaf) : TREE_ROOT;

		if (node != TREE_ROOT)
			tree_at(&calls->folded.tree, node)->self += weight;
	}
	ret = tree_finish(&calls->folded.tree, err);
	if (!ret && !(list_branches(calls) && choose_lines(calls)))
		return fail_memory(err);
	return ret;
}

int calls_new(const struct view *view, struct calls **result, struct tracedec_error *err)
{
	struct calls *calls = calloc(1, sizeof(*calls));
	struct tree stacks;
	int ret;

	if (!calls)
		return fail_memory(err);
	calls->view = view;
	labels_init(&calls->labels, LABEL_FUNCTIONS);
	ret = tree_of_view(&stacks, &calls->labels, view, err);
	ret = ret ?: build(calls, &stacks, err);
	tree_free(&stacks);
	if (ret)
		calls_free(calls);
	else
		*result = calls;
	return ret;
}

void calls_free(struct calls *calls)
{
	if (!calls)
		return;
	array_free(&calls->branches);
	call_tree_free(&calls->folded);
	labels_free(&calls->labels);
	free(calls);
}

static const char *via_of(const struct calls *calls, const struct branch *branch)
{
	u32 via = calls->folded.via.items[branch->node];

	return via == NO_LABEL ? NULL : labels_at(&calls->labels, via)->name;
}

/* The module of a node; none if the function asked about is in several. */
static const char *module_of(const struct calls *calls, const struct branch *branch)
{
	for (u32 i = 0; !branch->depth && i < calls->labels.all.count; i++) {
		if (calls->folded.is_start[i] && i != calls->folded.start)
			return "";
	}
	return tree_label(&calls->folded.tree, branch->node)->module;
}

/* A chain of only children that loses no weight is shown to its end. */
static bool is_cut(const struct calls *calls, const struct branch *branch)
{
	const struct node *node = tree_at(&calls->folded.tree, branch->node);

	return node->total < calls->least_shown &&
	       node->total < tree_at(&calls->folded.tree, node->parent)->total;
}

/* Only a fork indents: an only child stands right below its parent. Returns the width. */
static int print_tree_prefix(FILE *out, const struct calls *calls, const struct branch *branch,
			     bool last)
{
	char text[3 * MAX_INDENT + 1], *start = text + sizeof(text) - 1;

	*start = 0;
	for (const struct branch *at = branch; at->depth && start > text;
	     at = &calls->branches.items[at->parent]) {
		bool ends = at->rank + 1 == at->siblings;

		if (at->siblings == 1)
			continue;
		start -= 3;
		if (at == branch)
			memcpy(start, ends || last ? "`- " : "|- ", 3);
		else
			memcpy(start, ends ? "   " : "|  ", 3);
	}
	return fprintf(out, "%s", start);
}

/* Ends the last line of a chain with the function that the chain leads to. */
static void print_rest_of_chain(FILE *out, const struct calls *calls, const struct branch *branch,
				size_t used)
{
	u32 left = branch->chain_length - branch->chain_index - 1;

	used += left > 1 ? fprintf(out, "  < (%u more) < ", left - 1) : fprintf(out, "  < ");
	text_print_cut(out, tree_label(&calls->folded.tree, branch[left].node)->name,
		       view_room(calls->view, used));
}

static void print_branch(FILE *out, const struct calls *calls, const struct branch *branch)
{
	const struct view *view = calls->view;
	const struct node *node = tree_at(&calls->folded.tree, branch->node);
	const char *name = tree_label(&calls->folded.tree, branch->node)->name;
	const char *module = module_of(calls, branch), *via = via_of(calls, branch);
	size_t used = fprintf(out, "%6s  ", text_percent(node->total, view->total).text);

	if (!calls->folded.upwards)
		used += fprintf(out, "%6s  ",
				node->self ? text_percent(node->self, view->total).text : "");
	used += fprintf(out, "%9s  ", view_format_weight(view, node->total).text);
	used += print_tree_prefix(out, calls, branch, false);
	used += text_print_cut(out, name, view_room(view, used + text_width(module) + 2));
	fputs(view_style(view, STYLE_FAINT), out);
	if (*module)
		used += fprintf(out, "  ") + text_print(out, module);
	if (via) {
		used += fprintf(out, via == name ? "  (recursive" : "  (recursive through ");
		if (via != name)
			used += text_print_cut(out, via, view_room(view, used + 1));
		used += fprintf(out, ")");
	}
	if (branch->chain_index + 1 == calls->chain_lines &&
	    branch->chain_length > calls->chain_lines)
		print_rest_of_chain(out, calls, branch, used);
	fprintf(out, "%s\n", view_style(view, STYLE_PLAIN));
}

void calls_print(FILE *out, const struct calls *calls)
{
	const struct view *view = calls->view;
	u32 cut_depth = UINT32_MAX;

	fprintf(out, "%s Total  %s%9s  %s%s\n", view_style(view, STYLE_BOLD),
		calls->folded.upwards ? "" : "  Self  ", view_heading(view),
		calls->folded.upwards ? "Function, then its callers" :
					"Function, then what it calls",
		view_style(view, STYLE_PLAIN));
	array_for_each(branch, &calls->branches) {
		if (branch->depth >= cut_depth)
			continue;
		cut_depth = UINT32_MAX;
		if (!is_cut(calls, branch)) {
			if (branch->chain_index < min(branch->chain_length, calls->chain_lines))
				print_branch(out, calls, branch);
			continue;
		}
		fprintf(out, "%*s%9s  ", calls->folded.upwards ? 8 : 16, "",
			view_format_weight(view, branch->from_here).text);
		print_tree_prefix(out, calls, branch, true);
		view_print_rest(view, out, branch->siblings - branch->rank, branch->from_here);
		cut_depth = branch->depth;
	}
}

/* A flat list, since a tree can be deeper than JSON parsers nest. */
void calls_json(struct json *json, const struct calls *calls)
{
	json_array(json, calls->folded.upwards ? "callers" : "callees");
	array_for_each(branch, &calls->branches) {
		const struct node *node = tree_at(&calls->folded.tree, branch->node);

		json_object(json, NULL);
		json_string(json, "name", tree_label(&calls->folded.tree, branch->node)->name);
		json_string(json, "module", module_of(calls, branch));
		json_s64(json, "parent", branch->depth ? (s64)branch->parent : -1);
		json_u64(json, "depth", branch->depth);
		json_u64(json, "self", is_deepest(calls, branch) ? node->total : node->self);
		json_u64(json, "total", node->total);
		if (via_of(calls, branch))
			json_string(json, "recursive", via_of(calls, branch));
		json_object_end(json);
	}
	json_array_end(json);
}
