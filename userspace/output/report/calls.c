// SPDX-License-Identifier: GPL-2.0-only
#include "output/report/calls.h"
#include "output/tree.h"

#define FUNCTIONS 50 /* about as many as text shows */
#define SMALLEST_BRANCH 200 /* text sums up those under this fraction of the function's total */
#define MAX_INDENT 40 /* levels; deeper forks are drawn at this one */
#define CANDIDATES 5
#define NO_LABEL UINT32_MAX

/* A function on the path that is being folded. */
struct path_entry {
	u32 label;
	u32 via; /* the next function of a loop that came back here, or NO_LABEL */
};

/* A node of the result, in the order in which it is shown. */
struct branch {
	u32 node;
	u32 parent; /* a branch */
	u32 depth;
	u32 rank; /* among its siblings, heaviest first */
	u64 from_here; /* its weight and that of the siblings that follow */
	u32 siblings; /* itself included */
};

struct calls {
	const struct view *view;
	bool upwards;
	struct labels labels;
	struct tree tree;
	bool *is_start; /* by label; one name may be in several modules */
	u32 start;
	u32 *position; /* by label: its index in @path plus one, or 0 */
	struct path_entry *path;
	u32 depth;
	ARRAY(u32) via; /* by node */
	ARRAY(struct branch) branches;
	u64 least_shown;
};

enum match {
	MATCH_NONE,
	MATCH_PART,
	MATCH_BUT_PARAMETERS,
	MATCH_WHOLE,
};

static enum match match_name(const struct label *label, const char *wanted)
{
	const char *found = label->kind < LABEL_TEXT || label->kind == LABEL_GAP ?
				    strstr(label->name, wanted) :
				    NULL;
	size_t size = strlen(wanted);

	if (!found)
		return MATCH_NONE;
	if (found == label->name && (!found[size] || found[size] == '('))
		return found[size] ? MATCH_BUT_PARAMETERS : MATCH_WHOLE;
	return MATCH_PART;
}

/* Sets @is_start for the functions that match best, which must all have one name. */
static int find_start(struct calls *calls, const char *wanted, struct tracedec_error *err)
{
	const struct labels *labels = &calls->labels;
	enum match best = MATCH_NONE;
	char others[CANDIDATES * 128] = "";
	u32 nr_others = 0;

	for (u32 i = 0; i < labels->all.count; i++) {
		enum match match = match_name(labels_at(labels, i), wanted);

		if (match > best) {
			best = match;
			calls->start = i;
		}
	}
	if (best == MATCH_NONE)
		return fail(err, -ESRCH,
			    "no stack holds a function called \"%s\"; \"report --all\" lists them",
			    wanted);
	for (u32 i = 0; i < labels->all.count; i++) {
		const char *name = labels_at(labels, i)->name;
		size_t used = strlen(others);

		if (match_name(labels_at(labels, i), wanted) != best)
			continue;
		calls->is_start[i] = !strcmp(name, labels_at(labels, calls->start)->name);
		if (!calls->is_start[i] && ++nr_others < CANDIDATES)
			snprintf(others + used, sizeof(others) - used, ", %.120s", name);
	}
	if (nr_others)
		return fail(err, -EINVAL, "\"%.120s\" fits %u functions; name one of %.120s%s%s",
			    wanted, nr_others + 1, labels_at(labels, calls->start)->name, others,
			    nr_others < CANDIDATES ? "" : ", ...");
	return 0;
}

static void shorten_path(struct calls *calls, u32 depth)
{
	while (calls->depth > depth)
		calls->position[calls->path[--calls->depth].label] = 0;
}

static void extend_path(struct calls *calls, u32 label)
{
	u32 position;

	if (calls->is_start[label])
		label = calls->start;
	else if (!calls->depth)
		return;
	position = calls->position[label];
	if (calls->depth && !position && calls->path[calls->depth - 1].label == label)
		return;
	if (position) {
		if (position < calls->depth)
			calls->path[position - 1].via = calls->path[position].label;
		else if (calls->path[position - 1].via == NO_LABEL)
			calls->path[position - 1].via = label;
		shorten_path(calls, position);
	} else {
		calls->path[calls->depth++] = (struct path_entry){ label, NO_LABEL };
		/* Two gaps stand for different frames, so a second one closes no loop. */
		if (labels_at(&calls->labels, label)->kind != LABEL_GAP)
			calls->position[label] = calls->depth;
	}
}

static bool add_path(struct calls *calls, u64 weight)
{
	u32 node = TREE_ROOT;

	for (u32 i = 0; i < calls->depth; i++) {
		node = tree_child(&calls->tree, node, calls->path[i].label);
		while (calls->via.count <= node) {
			if (!array_push(&calls->via, NO_LABEL))
				return false;
		}
		if (calls->via.items[node] == NO_LABEL)
			calls->via.items[node] = calls->path[i].via;
	}
	if (calls->depth)
		tree_at(&calls->tree, node)->self += weight;
	shorten_path(calls, 0);
	return true;
}

static bool fold_stacks(struct calls *calls, const struct tree *stacks)
{
	ARRAY(u32) chain = {}; /* innermost first */
	bool ok = true;

	for (u32 leaf = 1; ok && leaf < stacks->nodes.count; leaf++) {
		if (!tree_at(stacks, leaf)->self)
			continue;
		chain.count = 0;
		for (u32 i = leaf; ok && i != TREE_ROOT; i = tree_at(stacks, i)->parent)
			ok = array_push(&chain, tree_at(stacks, i)->label);
		for (size_t i = 0; i < chain.count; i++)
			extend_path(calls, chain.items[calls->upwards ? i : chain.count - 1 - i]);
		ok = ok && add_path(calls, tree_at(stacks, leaf)->self);
	}
	array_free(&chain);
	return ok;
}

static int lightest_first(const void *left, const void *right, void *tree)
{
	u32 a = ((const struct branch *)left)->node, b = ((const struct branch *)right)->node;

	return compare(tree_at(tree, a)->total, tree_at(tree, b)->total) ?:
		       label_order(tree_label(tree, b), tree_label(tree, a));
}

/* Lists the nodes depth first, with the heavier of two siblings first. */
static bool list_branches(struct calls *calls)
{
	struct tree *tree = &calls->tree;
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

/* No node outweighs its parent, so the heaviest nodes always form a tree. */
static bool choose_cut(struct calls *calls)
{
	const struct tree *tree = &calls->tree;
	size_t count = calls->branches.count, limit = view_limit(calls->view, FUNCTIONS);
	u64 *totals;

	if (!calls->view->opts.limit && limit != SIZE_MAX)
		calls->least_shown = tree_at(tree, TREE_ROOT)->total / SMALLEST_BRANCH;
	if (count <= limit)
		return true;
	totals = calloc(count, sizeof(*totals));
	if (!totals)
		return false;
	for (size_t i = 0; i < count; i++)
		totals[i] = tree_at(tree, calls->branches.items[i].node)->total;
	qsort(totals, count, sizeof(*totals), heaviest_first);
	calls->least_shown = max(calls->least_shown, totals[limit] + 1);
	free(totals);
	return true;
}

static int build(struct calls *calls, const struct tree *stacks, struct tracedec_error *err)
{
	const struct tracedec_view_opts *opts = &calls->view->opts;
	size_t nr_labels = calls->labels.all.count + 1;
	int ret;

	calls->is_start = calloc(nr_labels, sizeof(*calls->is_start));
	calls->position = calloc(nr_labels, sizeof(*calls->position));
	calls->path = calloc(2 * nr_labels, sizeof(*calls->path));
	if (!calls->is_start || !calls->position || !calls->path)
		return fail_memory(err);
	ret = find_start(calls, calls->upwards ? opts->callers : opts->callees, err);
	ret = ret ?: tree_init(&calls->tree, &calls->labels, err);
	if (ret)
		return ret;
	if (!fold_stacks(calls, stacks))
		return fail_memory(err);
	ret = tree_finish(&calls->tree, err);
	if (!ret && !(list_branches(calls) && choose_cut(calls)))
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
	calls->upwards = view->opts.callers;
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
	array_free(&calls->via);
	free(calls->path);
	free(calls->position);
	free(calls->is_start);
	tree_free(&calls->tree);
	labels_free(&calls->labels);
	free(calls);
}

static const char *via_of(const struct calls *calls, const struct branch *branch)
{
	u32 via = calls->via.items[branch->node];

	return via == NO_LABEL ? NULL : labels_at(&calls->labels, via)->name;
}

/* The module of a node; none if the function asked about is in several. */
static const char *module_of(const struct calls *calls, const struct branch *branch)
{
	for (u32 i = 0; !branch->depth && i < calls->labels.all.count; i++) {
		if (calls->is_start[i] && i != calls->start)
			return "";
	}
	return tree_label(&calls->tree, branch->node)->module;
}

/* A chain of only children that loses no weight is shown to its end. */
static bool is_cut(const struct calls *calls, const struct branch *branch)
{
	const struct node *node = tree_at(&calls->tree, branch->node);

	return node->total < calls->least_shown &&
	       node->total < tree_at(&calls->tree, node->parent)->total;
}

/* Only a fork indents: an only child stands right below its parent. Returns the width. */
static int print_lines(FILE *out, const struct calls *calls, const struct branch *branch, bool last)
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

static void print_branch(FILE *out, const struct calls *calls, const struct branch *branch)
{
	const struct view *view = calls->view;
	const struct node *node = tree_at(&calls->tree, branch->node);
	const char *name = tree_label(&calls->tree, branch->node)->name;
	const char *module = module_of(calls, branch), *via = via_of(calls, branch);
	size_t used = fprintf(out, "%6s  ", text_percent(node->total, view->total).text);

	if (!calls->upwards)
		used += fprintf(out, "%6s  ",
				node->self ? text_percent(node->self, view->total).text : "");
	used += fprintf(out, "%9s  ", view_format_weight(view, node->total).text);
	used += print_lines(out, calls, branch, false);
	used += text_print_cut(out, name, view_room(view, used + text_width(module) + 2));
	fputs(view_style(view, STYLE_FAINT), out);
	if (*module)
		used += fprintf(out, "  ") + text_print(out, module);
	if (via) {
		used += fprintf(out, via == name ? "  (recursive" : "  (recursive through ");
		if (via != name)
			text_print_cut(out, via, view_room(view, used + 1));
		putc(')', out);
	}
	fprintf(out, "%s\n", view_style(view, STYLE_PLAIN));
}

void calls_print(FILE *out, const struct calls *calls)
{
	const struct view *view = calls->view;
	u32 cut_depth = UINT32_MAX;

	fprintf(out, "%s Total  %s%9s  %s%s\n", view_style(view, STYLE_BOLD),
		calls->upwards ? "" : "  Self  ", view_heading(view),
		calls->upwards ? "Function, then its callers" : "Function, then what it calls",
		view_style(view, STYLE_PLAIN));
	array_for_each(branch, &calls->branches) {
		if (branch->depth >= cut_depth)
			continue;
		cut_depth = UINT32_MAX;
		if (!is_cut(calls, branch)) {
			print_branch(out, calls, branch);
			continue;
		}
		fprintf(out, "%*s%9s  ", calls->upwards ? 8 : 16, "",
			view_format_weight(view, branch->from_here).text);
		print_lines(out, calls, branch, true);
		view_print_rest(view, out, branch->siblings - branch->rank, branch->from_here);
		cut_depth = branch->depth;
	}
}

/* A flat list, since a tree can be deeper than JSON parsers nest. */
void calls_json(struct json *json, const struct calls *calls)
{
	json_array(json, calls->upwards ? "callers" : "callees");
	array_for_each(branch, &calls->branches) {
		const struct node *node = tree_at(&calls->tree, branch->node);

		json_object(json, NULL);
		json_string(json, "name", tree_label(&calls->tree, branch->node)->name);
		json_string(json, "module", module_of(calls, branch));
		json_s64(json, "parent", branch->depth ? (s64)branch->parent : -1);
		json_u64(json, "depth", branch->depth);
		json_u64(json, "self", node->self);
		json_u64(json, "total", node->total);
		if (via_of(calls, branch))
			json_string(json, "recursive", via_of(calls, branch));
		json_object_end(json);
	}
	json_array_end(json);
}
