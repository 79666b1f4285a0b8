// SPDX-License-Identifier: GPL-2.0-only
/* The page of a diff: its report in JSON, the tree of all stacks, and each node's two weights. */
#include "output/diff/diff.h"
#include "output/html/page_data.h"

PAGE_TEMPLATE(diff_template, "diff.html");

static bool encode_weights(struct buffer *encoded, const struct tracedec_diff *diff,
			   const u32 *numbers, u8 side)
{
	size_t count = diff->tree.nodes.count;
	u64 *weights = diff_node_weights(diff, side), *ordered = calloc(count, sizeof(*ordered));
	bool ok = weights && ordered;

	for (size_t i = 0; ok && i < count; i++)
		ordered[numbers[i]] = weights[i];
	for (size_t i = 0; ok && i < count; i++)
		page_add_number(encoded, ordered[i]);
	free(ordered);
	free(weights);
	return ok && !encoded->failed;
}

int tracedec_diff_export_html(struct tracedec_diff *diff, FILE *out, struct tracedec_error *err)
{
	struct json json = { .out = out };
	struct page_tree tree = {};
	struct buffer weights = {};
	int ret = diff_finish(diff, err);

	ret = ret ?: page_tree_number(&tree, &diff->tree, err);
	for (u8 side = 0; !ret && side < NR_SIDES; side++)
		ret = encode_weights(&weights, diff, tree.numbers, side) ? 0 : fail_memory(err);
	if (!ret) {
		page_begin(&json, diff_template);
		diff_json(&json, diff);
		json_string(&json, "title", diff->opts.title);
		page_write_tree(&json, "tree", &tree, &diff->labels);
		page_write_numbers(&json, "weights", &weights);
		ret = page_end(&json, diff_template, err);
	}
	buffer_free(&weights);
	page_tree_free(&tree);
	return ret;
}
