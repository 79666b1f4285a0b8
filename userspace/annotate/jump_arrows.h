/* SPDX-License-Identifier: GPL-2.0-only */
/* Arrows from jumps to their targets, in a margin of a few columns. The shortest get one first. */
#ifndef ANNOTATE_JUMP_ARROWS_H
#define ANNOTATE_JUMP_ARROWS_H

#include "annotate/annotation.h"

#define MAX_ARROW_COLUMNS 8

/* The columns of one instruction, with a bit for each; the lowest is nearest to its text. */
struct arrow_row {
	u8 above; /* a line comes from the instruction before */
	u8 below; /* a line goes on to the next */
	u8 ends; /* the instruction is a jump or the target of that line */
	bool is_target;
};

struct jump_arrows {
	struct arrow_row *rows;
	u32 columns;
};

/* Returns false if memory ran out. The caller frees @arrows->rows. */
bool jump_arrows_lay_out(struct jump_arrows *arrows, const struct instruction *instructions,
			 size_t count);

/* These print the margin of an instruction, and of a line that stands before it. */
void jump_arrows_print(FILE *out, const struct jump_arrows *arrows, size_t index);
void jump_arrows_print_above(FILE *out, const struct jump_arrows *arrows, size_t index);

static inline size_t jump_arrows_width(const struct jump_arrows *arrows)
{
	return arrows->columns ? arrows->columns + 2 : 0;
}

#endif
