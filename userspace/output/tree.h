/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Stacks merged by their labels into a tree, from the outermost frame down.
 *
 * Stacks share their callers, so each is placed by walking up only as far as a caller that has
 * been placed before: the cost is in the distinct frames, not in the depth. A node's number is
 * higher than its parent's, and depends only on the order in which the stacks were added.
 *
 * If memory runs out the tree yields its root from then on, and tree_finish() fails.
 */
#ifndef OUTPUT_TREE_H
#define OUTPUT_TREE_H

#include "base/array.h"
#include "output/labels.h"
#include "output/view.h"

/* The root has no label and no parent, so its number also means "none" in the links. */
#define TREE_ROOT 0

struct node {
	u32 parent;
	u32 label;
	u32 child; /* the first that it got */
	u32 sibling;
	u64 self;
	u64 total; /* set by tree_finish() */
};

struct tree {
	struct labels *labels;
	ARRAY(struct node) nodes;
	struct table later_children;
	struct table pages;
	struct place_page *last_page;
	struct arena places;
	struct table later_places;
	ARRAY(const struct tracedec_stack *) unplaced;
	bool failed;
};

/* Call tree_free() even after a failure. */
int tree_init(struct tree *tree, struct labels *labels, struct tracedec_error *err);
void tree_free(struct tree *tree);

static inline struct node *tree_at(const struct tree *tree, u32 index)
{
	return &tree->nodes.items[index];
}

static inline const struct label *tree_label(const struct tree *tree, u32 index)
{
	return labels_at(tree->labels, tree_at(tree, index)->label);
}

/* Finds or adds a child. */
u32 tree_child(struct tree *tree, u32 parent, u32 label);

/* Hangs a stack below @base, and returns the innermost node. */
u32 tree_place_stack(struct tree *tree, u32 base, const struct tracedec_stack *stack);

/*
 * The same for an entry. It puts "[truncated]" or "[broken]" above a stack, and NO_STACK for none.
 */
u32 tree_place(struct tree *tree, u32 base, const struct tracedec_entry *entry);

/* The child of the root that bears a thread's name. */
u32 tree_thread(struct tree *tree, const struct tracedec_thread *thread);

/* Goes on below @node with "--", the waker's stack from its leaf, and its name. */
u32 tree_place_waker(struct tree *tree, u32 node, const struct tracedec_waker *waker);

/*
 * Adds the nodes of @from, without their weights; @labels says what each of its labels becomes.
 * Returns which node each of its nodes became, for the caller to free, or NULL.
 */
u32 *tree_merge(struct tree *tree, const struct tree *from, const u32 *labels);

int tree_finish(struct tree *tree, struct tracedec_error *err);

/* Sets up a finished tree of all the stacks of a view, whatever their threads. */
int tree_of_view(struct tree *tree, struct labels *labels, const struct view *view,
		 struct tracedec_error *err);

#endif
