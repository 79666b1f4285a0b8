/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A table of functions that a language's own toolchain puts into a binary. Where it lists a
 * function, it takes the place of the symbols, the CFI and the DWARF. runtime/ implements it.
 */
#ifndef IMAGE_FUNCTION_TABLE_H
#define IMAGE_FUNCTION_TABLE_H

#include "image/elf/elf.h"
#include "image/image.h"
#include "image/rules/rule_builder.h"

/* How a function is entered or left, if not by a call and a return. image.h explains each. */
#define FUNCTION_ENTRY (1U << 0)
#define FUNCTION_SWITCHES_STACK (1U << 1)
#define FUNCTION_PLANTED_RETURN (1U << 2)
#define FUNCTION_INJECTED (1U << 3)

/**
 * struct function_table - embedded in the implementation's own state; any thread may read it
 * @ops: its operations
 * @ignore_cfi: the file's CFI must not be used, even where the table lists no function
 * @lacks_inlining: the table of inlined calls was not found
 */
struct function_table {
	const struct function_table_ops *ops;
	bool ignore_cfi;
	bool lacks_inlining;
};

/* @rule, @flags and @lines are called only for addresses at which @symbol finds a function. */
struct function_table_ops {
	bool (*symbol)(const struct function_table *table, u64 address, struct symbol *symbol);
	bool (*rule)(const struct function_table *table, u64 address, struct rule_builder *builder);

	/* Returns FUNCTION_* flags. */
	unsigned int (*flags)(const struct function_table *table, u64 address);

	/* As image_lines(). */
	int (*lines)(const struct function_table *table, u64 address, struct source_line *lines,
		     int max_lines);
	void (*free)(struct function_table *table);
};

#endif
