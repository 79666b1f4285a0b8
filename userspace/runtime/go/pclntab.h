/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The function table (pclntab) of a program built by Go 1.18 or later. The runtime needs it to walk
 * its own stacks, so stripping leaves it: it gives names, lines, inlining and frame sizes.
 */
#ifndef RUNTIME_GO_PCLNTAB_H
#define RUNTIME_GO_PCLNTAB_H

#include "image/rules/rule_builder.h"
#include "image/elf/elf.h"
#include "image/image.h"

struct go_table {
	const struct elf_file *file;
	bool is_1_18; /* Go 1.20 changed the layout */
	u8 quantum; /* the unit of steps in the program counter */
	u64 nr_functions; /* 0 if this is no Go program */
	u64 text;
	u64 function_data; /* where the inlining trees are, or 0 */
	struct span names;
	struct span units;
	struct span files;
	struct span values;
	struct span functions;
};

#define GO_TOP_FRAME (1U << 0) /* a walk ends here */
#define GO_WRITES_SP (1U << 1) /* it sets SP in a way that the table does not follow */

struct go_function {
	struct symbol symbol;
	u8 flags;
	u32 sp_values; /* these three are offsets in &go_table.values */
	u32 file_values;
	u32 line_values;
	u32 start_line;
	u32 unit;
	u32 nr_pc_data;
	u8 nr_function_data;
	u64 data; /* where those two arrays are in &go_table.functions */
};

/* Fills in a zeroed table. It needs no memory of its own, and any thread may read it. */
void go_table_find(struct go_table *table, const struct elf_file *file);

bool go_function_at(const struct go_table *table, u64 address, struct go_function *function);
bool go_rule(const struct go_table *table, const struct go_function *function, u64 address,
	     struct rule_builder *builder);

/* As image_lines(). */
int go_lines(const struct go_table *table, const struct go_function *function, u64 address,
	     struct source_line *lines, int max_lines);

#endif
