/* SPDX-License-Identifier: GPL-2.0-only */
/* The unwind tables of one binary, each as a list of functions and the rows of each function. */
#ifndef VALIDATE_STATIC_TABLES_H
#define VALIDATE_STATIC_TABLES_H

#include "base/error.h"
#include "image/parts.h"
#include "image/rules/orc.h"

#define MAX_TABLES 4

struct unwind_table {
	enum rule_origin origin;
	const struct arch *arch;
	u64 described; /* the callee-saved registers that this kind of table can describe */
	struct ranges functions;
	const struct cfi *cfi;
	struct sframe sframe;
	enum orc_format orc_format;
	struct span orc_entries;
	struct ranges orc_rows; /* those that are defined; the values are indexes of entries */
};

/* In the order of their importance. */
struct unwind_tables {
	struct unwind_table items[MAX_TABLES];
	size_t count;
};

struct table_row {
	u64 start;
	u64 end;
	const struct rule *rule; /* NULL if it describes the frame of an interrupt */
	u64 args_size; /* as in struct cfi_program */
};

/* What one table says of one function. A zeroed one is empty. */
struct function_rows {
	u64 start;
	u64 end;
	u64 lsda;
	bool damaged;
	bool repeats; /* its rows describe each entry of a PLT */
	ARRAY(struct table_row) rows;
	struct arena arena;
};

/* Fills in zeroed @tables; there may be none. @name is for errors. */
int tables_open(struct unwind_tables *tables, struct image *image, const char *name,
		struct tracedec_error *err);
void tables_free(struct unwind_tables *tables);

/* Replaces the contents of @rows by those of one of @table->functions. Returns 0 or -ENOMEM. */
int function_rows_load(struct function_rows *rows, const struct unwind_table *table,
		       const struct range *function);
void function_rows_free(struct function_rows *rows);

/* Returns NULL if no row holds @address. */
const struct table_row *function_row_at(const struct function_rows *rows, u64 address);

static inline bool function_holds(const struct function_rows *rows, u64 address)
{
	return address >= rows->start && address < rows->end;
}

#endif
