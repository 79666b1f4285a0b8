/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What both pages write around their scripts. The data is JSON, in which each long list of numbers
 * is one string. page/data.js reads it.
 */
#ifndef OUTPUT_HTML_PAGE_DATA_H
#define OUTPUT_HTML_PAGE_DATA_H

#include "output/json.h"
#include "output/tree.h"

/* Declares @name, the text of a file that page.mk has made. */
#define PAGE_TEMPLATE(name, file)                                                               \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))

/* Writes the template up to its data, and opens the data's object. */
void page_begin(struct json *json, const char *template);
int page_end(struct json *json, const char *template, struct tracedec_error *err);

/* Appends a number to a list. */
void page_add_number(struct buffer *numbers, u64 value);

void page_write_numbers(struct json *json, const char *key, const struct buffer *numbers);

/* A tree whose nodes are numbered in preorder, so that the nodes below one have adjacent numbers. */
struct page_tree {
	struct labels labels;
	struct tree tree;
	u32 *numbers; /* by node */
	struct buffer encoded;
};

/* It starts zeroed. Call page_tree_free() even after a failure. */
int page_tree_init(struct page_tree *tree, enum label_style style, struct tracedec_error *err);
void page_tree_free(struct page_tree *tree);

/* Sets @numbers and @encoded for the nodes of @source, which may be the page tree's own. */
int page_tree_number(struct page_tree *tree, const struct tree *source, struct tracedec_error *err);

/* Writes an object with the members "labels" and "nodes". */
void page_write_tree(struct json *json, const char *key, const struct page_tree *tree,
		     const struct labels *labels);

#endif
