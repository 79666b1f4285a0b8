// SPDX-License-Identifier: GPL-2.0-only
#include "output/html/page_data.h"

#define PLACEHOLDER "@PROFILE@"

/* Numbers start with their lowest digit. No digit needs an escape in JSON or in HTML. */
#define BASE 31
#define ZERO_DIGIT '='
#define ZERO_LAST_DIGIT ']'

void page_begin(struct json *json, const char *template)
{
	fwrite(template, 1, strstr(template, PLACEHOLDER) - template, json->out);
	json_object(json, NULL);
}

int page_end(struct json *json, const char *template, struct tracedec_error *err)
{
	json_object_end(json);
	fputs(strstr(template, PLACEHOLDER) + strlen(PLACEHOLDER), json->out);
	return text_flush(json->out, err);
}

void page_add_number(struct buffer *numbers, u64 value)
{
	for (; value >= BASE; value /= BASE)
		buffer_byte(numbers, ZERO_DIGIT + value % BASE);
	buffer_byte(numbers, ZERO_LAST_DIGIT + value);
	if (buffer_reserve(numbers, 1))
		numbers->data[numbers->size] = 0;
}

void page_write_numbers(struct json *json, const char *key, const struct buffer *numbers)
{
	json_string(json, key, (const char *)numbers->data);
}

int page_tree_init(struct page_tree *tree, enum label_style style, struct tracedec_error *err)
{
	labels_init(&tree->labels, style);
	return tree_init(&tree->tree, &tree->labels, err);
}

void page_tree_free(struct page_tree *tree)
{
	buffer_free(&tree->encoded);
	free(tree->numbers);
	tree_free(&tree->tree);
	labels_free(&tree->labels);
}

/* Each node is its label, after the number of levels that its parent is above the previous node. */
int page_tree_number(struct page_tree *tree, const struct tree *source, struct tracedec_error *err)
{
	u32 at = TREE_ROOT, count = 0;

	if (source->failed || source->labels->failed)
		return fail_memory(err);
	tree->numbers = calloc(source->nodes.count, sizeof(*tree->numbers));
	if (!tree->numbers)
		return fail_memory(err);
	page_add_number(&tree->encoded, source->nodes.count);
	while (++count < source->nodes.count) {
		u32 next = tree_at(source, at)->child, levels = 0;

		for (; next == TREE_ROOT; at = tree_at(source, at)->parent, levels++)
			next = tree_at(source, at)->sibling;
		at = next;
		tree->numbers[at] = count;
		page_add_number(&tree->encoded, levels);
		page_add_number(&tree->encoded, tree_at(source, at)->label);
	}
	return tree->encoded.failed ? fail_memory(err) : 0;
}

void page_write_tree(struct json *json, const char *key, const struct page_tree *tree,
		     const struct labels *labels)
{
	const struct label *label;

	json_object(json, key);
	json_array(json, "labels");
	table_for_each(label, &labels->all) {
		json_array(json, NULL);
		json_string(json, NULL, label->name);
		json_string(json, NULL, label->module);
		json_u64(json, NULL, label->kind);
		if (label->file) {
			json_string(json, NULL, label->file);
			json_u64(json, NULL, label->line);
		}
		json_array_end(json);
	}
	json_array_end(json);
	page_write_numbers(json, "nodes", &tree->encoded);
	json_object_end(json);
}
