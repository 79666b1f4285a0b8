// SPDX-License-Identifier: GPL-2.0-only
/*
 * The CFI of a Dart AOT snapshot is one row for all its code, which says to follow the frame
 * pointer. Taken at its word it would hide the caller of every prologue and of every frameless
 * leaf, so a snapshot gets a function table that lists nothing and turns the CFI off.
 */
#include <string.h>

#include "runtime/runtime.h"

static bool is_snapshot(const struct elf_file *file)
{
	static const char symbol[] = "SnapshotInstructions";
	const struct elf_section *names = elf_section_named(file, ".dynstr");
	u64 library;

	return names && !elf_dynamic_value(file, DT_NEEDED, &library) &&
	       memmem(names->bytes.data, names->bytes.size, symbol, sizeof(symbol));
}

static bool no_symbol(const struct function_table *table, u64 address, struct symbol *symbol)
{
	return false;
}

static void free_table(struct function_table *table)
{
	free(table);
}

static int open_table(const struct elf_file *file, struct function_table **table)
{
	static const struct function_table_ops ops = { .symbol = no_symbol, .free = free_table };

	if (!is_snapshot(file))
		return 0;
	*table = malloc(sizeof(**table));
	if (!*table)
		return -ENOMEM;
	**table = (struct function_table){ .ops = &ops, .ignore_cfi = true };
	return 1;
}

const struct runtime runtime_dart = {
	.name = "Dart",
	.file_prefixes = { "dart" },
	.jit_hint = "run dart with --generate-perf-events-symbols",
	.open_function_table = open_table,
};
