/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The callers or the callees of one function, as a tree that starts from it.
 *
 * Recursion is folded by erasing loops: when a path comes back to a function that it has passed,
 * it goes on from there. So every edge is a call that really happened, every stack is counted
 * once, and a tree is no deeper than the number of functions.
 */
#ifndef OUTPUT_CALL_TREE_H
#define OUTPUT_CALL_TREE_H

#include "output/tree.h"

#define NO_LABEL UINT32_MAX

struct call_tree {
	struct tree tree; /* the function is the only child of its root */
	bool upwards;
	bool *is_start; /* by label; one name may be in several modules */
	u32 start;
	ARRAY(u32) via; /* by node: the next label of a loop that came back to it, or NO_LABEL */

	/* The stack that is being folded. */
	ARRAY(u32) chain; /* its labels, innermost first */
	struct path_entry *path;
	u32 depth;
	u32 *position; /* by label: its index in @path plus one, or 0 */
};

/*
 * Finds the function that the options name among @labels, to which no more may be added. It starts
 * zeroed. Call call_tree_free() even after a failure.
 */
int call_tree_init(struct call_tree *calls, struct labels *labels,
		   const struct tracedec_view_opts *opts, struct tracedec_error *err);
void call_tree_free(struct call_tree *calls);

/*
 * Folds the stack that ends at the node @leaf of @stacks. Returns the node at which its path ends,
 * or TREE_ROOT if the stack does not hold the function. tree_finish() reports a lack of memory.
 */
u32 call_tree_place(struct call_tree *calls, const struct tree *stacks, u32 leaf);

#endif
