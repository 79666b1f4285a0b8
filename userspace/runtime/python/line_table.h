/* SPDX-License-Identifier: GPL-2.0-only */
/* The source line of each instruction of a code object, from any of CPython's three encodings. */
#ifndef RUNTIME_PYTHON_LINE_TABLE_H
#define RUNTIME_PYTHON_LINE_TABLE_H

#include "runtime/python/layout.h"

/* The instructions before the byte offset @end, and after the previous range, are on @line. */
struct python_line_range {
	u32 end;
	u32 line;
};

struct python_line_table {
	ARRAY(struct python_line_range) ranges;
};

/* Decodes as much as is well formed. Returns false if memory ran out. */
bool python_line_table_decode(struct python_line_table *table, enum python_line_format format,
			      struct cursor encoded, u32 first_line);

/* Returns 0 if the instruction at this byte offset has no line. */
u32 python_line_table_find(const struct python_line_table *table, u64 offset);

#endif
