// SPDX-License-Identifier: GPL-2.0-only
#include "output/call_tree.h"
#include "output/function_match.h"

#define MAX_LISTED_CANDIDATES 5

/* A function on the path that is being folded. */
struct path_entry {
	u32 label;
	u32 via; /* the next function of a loop that came back here, or NO_LABEL */
};

/* Sets @is_start for the functions that match best, which must all have one name. */
static int find_start(struct call_tree *calls, const char *wanted, struct tracedec_error *err)
{
	struct labels *labels = calls->tree.labels;
	enum function_match best = MATCH_NONE;
	char others[MAX_LISTED_CANDIDATES * 128] = "";
	size_t size, start_size = 0;
	bool differ = false;
	u32 nr_others = 0;
	const char *start, *shared;

	for (u32 i = 0; i < labels->all.count; i++) {
		enum function_match match = function_match(labels_at(labels, i), wanted, &size);

		if (match > best) {
			best = match;
			calls->start = i;
			start_size = size;
		}
	}
	if (best == MATCH_NONE)
		return fail(err, -ESRCH,
			    "no stack holds a function called \"%s\"; \"report --all\" lists them",
			    wanted);
	start = labels_at(labels, calls->start)->name;
	for (u32 i = 0; i < labels->all.count; i++) {
		const char *name = labels_at(labels, i)->name;
		size_t used = strlen(others);

		if (function_match(labels_at(labels, i), wanted, &size) != best)
			continue;
		calls->is_start[i] = size == start_size && !strncmp(name, start, size);
		differ |= strcmp(name, start) != 0;
		if (!calls->is_start[i] && ++nr_others < MAX_LISTED_CANDIDATES)
			snprintf(others + used, sizeof(others) - used, ", %.120s", name);
	}
	if (nr_others)
		return fail(err, -EINVAL, "\"%.120s\" fits %u functions; name one of %.120s%s%s",
			    wanted, nr_others + 1, start, others,
			    nr_others < MAX_LISTED_CANDIDATES ? "" : ", ...");
	if (!differ)
		return 0;
	/* The tree is that of several functions, so it starts from the name that they share. */
	shared = arena_copy(&labels->names, start, start_size);
	if (!shared)
		return fail_memory(err);
	labels_at(labels, calls->start)->name = shared;
	labels_at(labels, calls->start)->size = start_size;
	return 0;
}

static void shorten_path(struct call_tree *calls, u32 depth)
{
	while (calls->depth > depth)
		calls->position[calls->path[--calls->depth].label] = 0;
}

static void extend_path(struct call_tree *calls, u32 label)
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
		if (labels_at(calls->tree.labels, label)->kind != LABEL_GAP)
			calls->position[label] = calls->depth;
	}
}

int call_tree_init(struct call_tree *calls, struct labels *labels,
		   const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	size_t nr_labels = labels->all.count + 1;
	int ret = tree_init(&calls->tree, labels, err);

	if (ret)
		return ret;
	calls->upwards = opts->callers;
	calls->is_start = calloc(nr_labels, sizeof(*calls->is_start));
	calls->position = calloc(nr_labels, sizeof(*calls->position));
	calls->path = calloc(2 * nr_labels, sizeof(*calls->path));
	if (!calls->is_start || !calls->position || !calls->path)
		return fail_memory(err);
	return find_start(calls, calls->upwards ? opts->callers : opts->callees, err);
}

void call_tree_free(struct call_tree *calls)
{
	free(calls->position);
	free(calls->path);
	array_free(&calls->chain);
	array_free(&calls->via);
	free(calls->is_start);
	tree_free(&calls->tree);
}

static u32 out_of_memory(struct call_tree *calls)
{
	calls->tree.failed = true;
	return TREE_ROOT;
}

static u32 place_path(struct call_tree *calls)
{
	u32 node = TREE_ROOT;

	for (u32 i = 0; i < calls->depth; i++) {
		node = tree_child(&calls->tree, node, calls->path[i].label);
		while (calls->via.count <= node) {
			if (!array_push(&calls->via, NO_LABEL))
				return out_of_memory(calls);
		}
		if (calls->via.items[node] == NO_LABEL)
			calls->via.items[node] = calls->path[i].via;
	}
	return node;
}

u32 call_tree_place(struct call_tree *calls, const struct tree *stacks, u32 leaf)
{
	size_t count;

	shorten_path(calls, 0);
	calls->chain.count = 0;
	for (u32 i = leaf; i != TREE_ROOT; i = tree_at(stacks, i)->parent) {
		if (!array_push(&calls->chain, tree_at(stacks, i)->label))
			return out_of_memory(calls);
	}
	count = calls->chain.count;
	for (size_t i = 0; i < count; i++)
		extend_path(calls, calls->chain.items[calls->upwards ? i : count - 1 - i]);
	return place_path(calls);
}
