/* SPDX-License-Identifier: GPL-2.0-only */
/* The rows of a diff: one for each function, or for each node of one function's call tree. */
#ifndef OUTPUT_DIFF_CHANGES_H
#define OUTPUT_DIFF_CHANGES_H

#include <tracedec/diff.h>

#include "output/diff/runs.h"

struct change {
	struct tracedec_change public;
	struct comparison self;
	struct comparison total;
	u32 label;
	u32 depth; /* in a tree */
	s64 parent; /* in a tree: the index of a change, or -1 */
};

struct changes {
	ARRAY(struct change) all;
};

/* The runs, and the tree of matched functions that their stacks now refer to. */
struct change_input {
	const struct runs *runs;
	const struct tree *stacks;
	const struct tracedec_view_opts *opts;
	bool absolute;
};

/* The significant ones come first, then the order is by the size of the change. */
int changes_by_function(struct changes *changes, const struct change_input *input,
			struct tracedec_error *err);

/* They are listed depth first, with the larger change of two siblings first. */
int changes_of_call_tree(struct changes *changes, const struct change_input *input,
			 struct tracedec_error *err);

#endif
