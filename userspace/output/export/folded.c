// SPDX-License-Identifier: GPL-2.0-only
/*
 * Folded stacks, in the order of "LC_ALL=C sort".
 *
 * Lines are long and much alike, so they are never built and then sorted. A node of the tree
 * stands for at most two runs of the sorted output: its own line, "name 12", and the lines below
 * it, which all start with "name;". No name holds a ';', so sorting these runs among siblings and
 * walking the tree in that order sorts the lines.
 */
#include <inttypes.h>

#include "output/export/folded.h"

#define FLUSH_SIZE (128 * KIB)

struct run {
	const char *name;
	u32 size;
	u32 node;
	u64 count; /* of the node's own line; 0 for the lines below it */
	size_t prefix; /* the bytes of the line that its callers take */
};

struct folded_writer {
	const struct tree *tree;
	const u64 *first_column;
	ARRAY(struct run) runs; /* still to be written, the next one last */
	struct buffer line;
	struct buffer text;
};

static int place_entries(struct tree *tree, const struct view *view, struct tracedec_error *err)
{
	for (size_t i = 0; i < view->profile->nr_entries; i++) {
		const struct tracedec_entry *entry = view->profile->entries[i];
		u32 node;

		if (!view->weights[i])
			continue;
		node = tree_place(tree, tree_thread(tree, entry->thread), entry);
		if (view->opts.flags & TRACEDEC_VIEW_WAKERS && entry->waker)
			node = tree_place_waker(tree, node, entry->waker);
		tree_at(tree, node)->self += view->weights[i];
	}
	return tree_finish(tree, err);
}

/* What follows the name in a run. */
static struct number_text tail_of(const struct run *run)
{
	struct number_text tail = { ";" };

	if (run->count)
		snprintf(tail.text, sizeof(tail.text), " %" PRIu64, run->count);
	return tail;
}

/* Compares two runs of which the first has a name that starts the second's. */
static int order_by_tail(const struct run *shorter, const struct run *longer)
{
	const char *rest = longer->name + shorter->size;
	u8 first = shorter->count ? ' ' : ';';
	char joined[2 * sizeof(struct number_text)];

	if (!*rest)
		return first == ' ' ? -1 : 1; /* the two runs of one node */
	if (first != (u8)*rest)
		return compare(first, (u8)*rest);
	snprintf(joined, sizeof(joined), "%.31s%s", rest, tail_of(longer).text);
	return strcmp(tail_of(shorter).text, joined);
}

static int last_first(const void *left, const void *right)
{
	const struct run *a = right, *b = left;
	int order = memcmp(a->name, b->name, min(a->size, b->size));

	if (order)
		return order;
	return a->size <= b->size ? order_by_tail(a, b) : -order_by_tail(b, a);
}

static bool push_children(struct folded_writer *writer, u32 parent)
{
	const struct tree *tree = writer->tree;
	size_t start = writer->runs.count;

	for (u32 i = tree_at(tree, parent)->child; i; i = tree_at(tree, i)->sibling) {
		const struct label *label = tree_label(tree, i);
		struct run run = { label->name, label->size, i, 0, writer->line.size };

		if (tree_at(tree, i)->child && !array_push(&writer->runs, run))
			return false;
		run.count = tree_at(tree, i)->self;
		if (run.count && !array_push(&writer->runs, run))
			return false;
	}
	if (writer->runs.count - start > 1)
		qsort(writer->runs.items + start, writer->runs.count - start, sizeof(struct run),
		      last_first);
	return true;
}

static int write_lines(struct folded_writer *writer, FILE *out, struct tracedec_error *err)
{
	struct buffer *line = &writer->line, *text = &writer->text;

	if (!push_children(writer, TREE_ROOT))
		return fail_memory(err);
	while (writer->runs.count && !ferror_unlocked(out)) {
		struct run run = writer->runs.items[--writer->runs.count];

		line->size = run.prefix;
		buffer_append(line, run.name, run.size);
		if (run.count) {
			buffer_append(text, line->data, line->size);
			if (writer->first_column) {
				buffer_printf(text, " %" PRIu64, writer->first_column[run.node]);
				run.count -= writer->first_column[run.node];
			}
			buffer_printf(text, " %" PRIu64 "\n", run.count);
		} else {
			buffer_byte(line, ';');
			if (!push_children(writer, run.node))
				return fail_memory(err);
		}
		if (line->failed || text->failed)
			return fail_memory(err);
		if (text->size >= FLUSH_SIZE || !writer->runs.count) {
			fwrite_unlocked(text->data, 1, text->size, out);
			buffer_clear(text);
		}
	}
	return text_flush(out, err);
}

int folded_write(const struct tree *tree, const u64 *first_column, FILE *out,
		 struct tracedec_error *err)
{
	struct folded_writer writer = { .tree = tree, .first_column = first_column };
	int ret = write_lines(&writer, out, err);

	buffer_free(&writer.text);
	buffer_free(&writer.line);
	array_free(&writer.runs);
	return ret;
}

int tracedec_export_folded(const struct tracedec_profile *profile,
			   const struct tracedec_view_opts *opts, FILE *out,
			   struct tracedec_error *err)
{
	struct labels labels;
	struct tree tree = {};
	struct view view;
	int ret = view_init(&view, profile, opts, err);

	labels_init(&labels, LABEL_FOLDED);
	ret = ret ?: tree_init(&tree, &labels, err);
	ret = ret ?: place_entries(&tree, &view, err);
	ret = ret ?: folded_write(&tree, NULL, out, err);
	tree_free(&tree);
	labels_free(&labels);
	view_free(&view);
	return ret;
}
