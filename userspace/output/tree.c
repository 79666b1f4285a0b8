// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "output/tree.h"

/* Most nodes have one child, which they hold themselves; only the others are hashed. */
struct later_child {
	u32 parent;
	u32 label;
	u32 node;
};

/*
 * Stacks lie in memory roughly in the order in which they are placed. So the first place of each
 * stack is kept in pages that mirror the stacks' own pages, which avoids the cache miss of a hash
 * table.
 */
#define STACKS_PER_PAGE 256

struct place {
	u32 base;
	u32 node; /* TREE_ROOT until it is known */
};

struct place_page {
	uintptr_t number;
	struct place *places;
};

struct later_place {
	const struct tracedec_stack *stack;
	struct place place;
};

int tree_init(struct tree *tree, struct labels *labels, struct tracedec_error *err)
{
	*tree = (struct tree){ .labels = labels,
			       .later_children = TABLE(struct later_child, label),
			       .pages = TABLE(struct place_page, number),
			       .later_places = TABLE(struct later_place, place.base) };
	return array_push(&tree->nodes, (struct node){}) ? 0 : fail_memory(err);
}

static void forget_places(struct tree *tree)
{
	table_free(&tree->pages);
	arena_free(&tree->places);
	table_free(&tree->later_places);
	tree->last_page = NULL;
}

void tree_free(struct tree *tree)
{
	array_free(&tree->nodes);
	table_free(&tree->later_children);
	forget_places(tree);
	array_free(&tree->unplaced);
}

static u32 out_of_memory(struct tree *tree)
{
	tree->failed = true;
	return TREE_ROOT;
}

static u32 add_child(struct tree *tree, u32 parent, u32 label)
{
	u32 index = tree->nodes.count, first = tree_at(tree, parent)->child;
	struct node node = { .parent = parent, .label = label };

	node.sibling = first ? tree_at(tree, first)->sibling : TREE_ROOT;
	if (index == UINT32_MAX || !array_push(&tree->nodes, node))
		return out_of_memory(tree);
	if (first)
		tree_at(tree, first)->sibling = index;
	else
		tree_at(tree, parent)->child = index;
	return index;
}

u32 tree_child(struct tree *tree, u32 parent, u32 label)
{
	u32 first = tree_at(tree, parent)->child;
	struct later_child *child;

	if (!first)
		return add_child(tree, parent, label);
	if (tree_at(tree, first)->label == label)
		return first;
	child = table_add(&tree->later_children, &(struct later_child){ parent, label, TREE_ROOT });
	if (!child)
		return out_of_memory(tree);
	if (!child->node)
		child->node = add_child(tree, parent, label);
	return child->node;
}

static struct place_page *add_page(struct tree *tree, uintptr_t number)
{
	const size_t size = STACKS_PER_PAGE * sizeof(struct place);
	struct place_page *page = table_add(&tree->pages, &number);

	if (page && !page->places) {
		page->places = arena_alloc(&tree->places, size);
		if (!page->places)
			return NULL;
		memset(page->places, 0, size);
	}
	return page;
}

/* Where a stack hangs below @base. The result moves at the next call. Returns NULL if memory ran out. */
static struct place *place_of(struct tree *tree, u32 base, const struct tracedec_stack *stack)
{
	uintptr_t index = (uintptr_t)stack / sizeof(*stack);
	struct later_place *later;
	struct place *first;

	if (!tree->last_page || tree->last_page->number != index / STACKS_PER_PAGE)
		tree->last_page = add_page(tree, index / STACKS_PER_PAGE);
	if (!tree->last_page)
		return NULL;
	first = &tree->last_page->places[index % STACKS_PER_PAGE];
	if (!first->node || first->base == base)
		return first;
	later = table_add(&tree->later_places, &(struct later_place){ stack, { .base = base } });
	return later ? &later->place : NULL;
}

u32 tree_place_stack(struct tree *tree, u32 base, const struct tracedec_stack *stack)
{
	struct place *place;
	u32 node = base;

	tree->unplaced.count = 0;
	for (; stack; stack = stack->caller) {
		place = place_of(tree, base, stack);
		if (place && place->node) {
			node = place->node;
			break;
		}
		if (!place || !array_push(&tree->unplaced, stack))
			return out_of_memory(tree);
	}
	while (tree->unplaced.count) {
		stack = tree->unplaced.items[--tree->unplaced.count];
		node = tree_child(tree, node, labels_frame(tree->labels, stack->frame));
		place = place_of(tree, base, stack);
		if (!place)
			return out_of_memory(tree);
		*place = (struct place){ base, node };
	}
	return node;
}

static u32 add_text(struct tree *tree, u32 parent, const char *text, u32 kind)
{
	return tree_child(tree, parent, labels_text(tree->labels, text, kind));
}

u32 tree_place(struct tree *tree, u32 base, const struct tracedec_entry *entry)
{
	const char *incomplete = entry_incomplete_label(entry);

	if (incomplete)
		base = add_text(tree, base, incomplete, LABEL_INCOMPLETE);
	if (!entry->stack)
		return add_text(tree, base, NO_STACK, LABEL_TEXT);
	return tree_place_stack(tree, base, entry->stack);
}

u32 tree_thread(struct tree *tree, const struct tracedec_thread *thread)
{
	return add_text(tree, TREE_ROOT, thread->name, LABEL_THREAD);
}

u32 tree_place_waker(struct tree *tree, u32 node, const struct tracedec_waker *waker)
{
	node = add_text(tree, node, "--", LABEL_TEXT);
	for (const struct tracedec_stack *stack = waker->stack; stack; stack = stack->caller)
		node = tree_child(tree, node, labels_frame(tree->labels, stack->frame));
	if (waker_incomplete_label(waker))
		node = add_text(tree, node, waker_incomplete_label(waker), LABEL_INCOMPLETE);
	return add_text(tree, node, waker->name, LABEL_THREAD);
}

u32 *tree_merge(struct tree *tree, const struct tree *from, const u32 *labels)
{
	u32 *nodes = calloc(from->nodes.count, sizeof(*nodes));

	for (u32 i = 1; nodes && i < from->nodes.count; i++)
		nodes[i] = tree_child(tree, nodes[tree_at(from, i)->parent],
				      labels[tree_at(from, i)->label]);
	if (!tree->failed)
		return nodes;
	free(nodes);
	return NULL;
}

int tree_finish(struct tree *tree, struct tracedec_error *err)
{
	if (tree->failed || tree->labels->failed)
		return fail_memory(err);
	forget_places(tree);
	for (u32 i = tree->nodes.count - 1; i != TREE_ROOT; i--) {
		struct node *node = tree_at(tree, i), *parent = tree_at(tree, node->parent);

		node->total += node->self;
		parent->total += node->total;
	}
	return 0;
}

int tree_of_view(struct tree *tree, struct labels *labels, const struct view *view,
		 struct tracedec_error *err)
{
	int ret = tree_init(tree, labels, err);

	if (ret)
		return ret;
	for (size_t i = 0; i < view->profile->nr_entries; i++) {
		if (view->weights[i]) {
			u32 leaf = tree_place(tree, TREE_ROOT, view->profile->entries[i]);

			tree_at(tree, leaf)->self += view->weights[i];
		}
	}
	return tree_finish(tree, err);
}
