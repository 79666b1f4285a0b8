// SPDX-License-Identifier: GPL-2.0-only
/* Go's pclntab as a function table, and the functions of its runtime that are special. */
#include <string.h>

#include "runtime/go/pclntab.h"
#include "runtime/runtime.h"

struct go_binary {
	struct function_table table;
	struct go_table pclntab;
};

/* These are special in ways that their flags in the pclntab do not tell. */
static const struct {
	const char *name;
	unsigned int flags;
} special_functions[] = {
	{ "runtime.goexit", FUNCTION_ENTRY | FUNCTION_PLANTED_RETURN },
	/* These leave the goroutine for good: it may be running on another thread by now. */
	{ "runtime.mcall", FUNCTION_ENTRY },
	{ "runtime.morestack", FUNCTION_ENTRY },
	{ "runtime.asyncPreempt", FUNCTION_INJECTED },
	{ "runtime.sigpanic", FUNCTION_INJECTED },
	{ "runtime.sigpanic0", FUNCTION_INJECTED },
	{ "runtime.systemstack_switch", FUNCTION_PLANTED_RETURN },
};

static const struct go_table *pclntab_of(const struct function_table *table)
{
	return &container_of(table, const struct go_binary, table)->pclntab;
}

static bool find_symbol(const struct function_table *table, u64 address, struct symbol *symbol)
{
	struct go_function function;

	if (!go_function_at(pclntab_of(table), address, &function))
		return false;
	*symbol = function.symbol;
	return true;
}

static bool find_rule(const struct function_table *table, u64 address, struct rule_builder *builder)
{
	struct go_function function;

	return go_function_at(pclntab_of(table), address, &function) &&
	       go_rule(pclntab_of(table), &function, address, builder);
}

static unsigned int find_flags(const struct function_table *table, u64 address)
{
	struct go_function function;
	unsigned int flags = 0;

	/* The runtime's own unwinder stops at sigtramp, but the signal frame leads on. */
	if (!go_function_at(pclntab_of(table), address, &function) ||
	    !strcmp(function.symbol.name, "runtime.sigtramp"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(special_functions); i++) {
		if (!strcmp(special_functions[i].name, function.symbol.name))
			flags = special_functions[i].flags;
	}
	if (function.flags & GO_TOP_FRAME)
		return flags | FUNCTION_ENTRY;
	return function.flags & GO_WRITES_SP ? flags | FUNCTION_SWITCHES_STACK : flags;
}

static int find_lines(const struct function_table *table, u64 address, struct source_line *lines,
		      int max_lines)
{
	struct go_function function;

	if (!go_function_at(pclntab_of(table), address, &function))
		return 0;
	return go_lines(pclntab_of(table), &function, address, lines, max_lines);
}

static void free_table(struct function_table *table)
{
	free(container_of(table, struct go_binary, table));
}

static int open_table(const struct elf_file *file, struct function_table **table)
{
	static const struct function_table_ops ops = {
		.symbol = find_symbol,
		.rule = find_rule,
		.flags = find_flags,
		.lines = find_lines,
		.free = free_table,
	};
	struct go_table pclntab = {};
	struct go_binary *binary;

	go_table_find(&pclntab, file);
	if (!pclntab.nr_functions)
		return 0;
	binary = malloc(sizeof(*binary));
	if (!binary)
		return -ENOMEM;
	*binary = (struct go_binary){ .table.ops = &ops, .pclntab = pclntab };
	binary->table.lacks_inlining = !pclntab.function_data;
	*table = &binary->table;
	return 1;
}

const struct runtime runtime_go = {
	.name = "Go",
	/* The module data and the inlining trees lie among the program's own data. */
	.data_section_prefix = ".go",
	.open_function_table = open_table,
};
