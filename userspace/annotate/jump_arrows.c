// SPDX-License-Identifier: GPL-2.0-only
#include "annotate/jump_arrows.h"

/* A longer arrow would leave the screen at both ends. */
#define MAX_ARROW_LENGTH 500

struct arrow {
	size_t first;
	size_t last;
	size_t target;
};

static int shortest_first(const void *left, const void *right)
{
	const struct arrow *a = left, *b = right;

	return compare(a->last - a->first, b->last - b->first) ?:
		       compare(a->first, b->first)	       ?:
								 compare(a->target, b->target);
}

static void draw(struct jump_arrows *arrows, const struct arrow *arrow)
{
	struct arrow_row *rows = arrows->rows;
	u32 taken = 0, column;

	for (size_t i = arrow->first; i <= arrow->last; i++)
		taken |= rows[i].above | rows[i].below | rows[i].ends;
	column = __builtin_ctz(~taken);
	if (column >= MAX_ARROW_COLUMNS)
		return;
	arrows->columns = max(arrows->columns, column + 1);
	for (size_t i = arrow->first; i < arrow->last; i++) {
		rows[i].below |= BIT(column);
		rows[i + 1].above |= BIT(column);
	}
	rows[arrow->first].ends |= BIT(column);
	rows[arrow->last].ends |= BIT(column);
	rows[arrow->target].is_target = true;
}

bool jump_arrows_lay_out(struct jump_arrows *arrows, const struct instruction *instructions,
			 size_t count)
{
	ARRAY(struct arrow) all = {};

	*arrows = (struct jump_arrows){ .rows = calloc(count + 1, sizeof(*arrows->rows)) };
	if (!arrows->rows || !array_reserve(&all, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		size_t target = instructions[i].jump;
		struct arrow arrow = { min(i, target), max(i, target), target };

		if (target != NO_JUMP && arrow.last - arrow.first <= MAX_ARROW_LENGTH)
			all.items[all.count++] = arrow;
	}
	array_sort(&all, shortest_first);
	array_for_each(arrow, &all)
		draw(arrows, arrow);
	array_free(&all);
	return true;
}

void jump_arrows_print(FILE *out, const struct jump_arrows *arrows, size_t index)
{
	const struct arrow_row *row = &arrows->rows[index];

	for (u32 column = arrows->columns; column--;) {
		if (row->ends & BIT(column))
			fputc(row->below & BIT(column) ? ',' : '`', out);
		else if (row->above & BIT(column))
			fputc('|', out);
		else
			fputc(row->ends >> column ? '-' : ' ', out);
	}
	if (arrows->columns)
		fputs(row->is_target ? "> " : row->ends ? "- " : "  ", out);
}

void jump_arrows_print_above(FILE *out, const struct jump_arrows *arrows, size_t index)
{
	for (u32 column = arrows->columns; column--;)
		fputc(arrows->rows[index].above & BIT(column) ? '|' : ' ', out);
	if (arrows->columns)
		fputs("  ", out);
}
