// SPDX-License-Identifier: GPL-2.0-only
/*
 * Any bytes as an SFrame section. The rows of a function lie in it and in order, and a look-up finds
 * a row that holds its address. The seeds are those of tests/workloads/faults.S in each version.
 */
#include <stdlib.h>

#include "image/rules/sframe.h"

#define SECTION_ADDRESS 0x10000
#define MAX_FUNCTIONS 64
#define MAX_ROWS 64

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void read_function(const struct sframe *table, const struct range *function)
{
	struct rule_builder row, found;
	struct sframe_rows rows;
	u64 end = function->start;

	sframe_rows_start(&rows, table, function);
	for (int i = 0; i < MAX_ROWS && sframe_rows_next(&rows, &row) > 0; i++) {
		if (!rows.repeat_size &&
		    (row.row_start < end || row.row_end > function->start + function->size))
			abort();
		end = row.row_end;
		if (sframe_row(table, row.row_start, &found) &&
		    (found.row_start > row.row_start || found.row_end <= row.row_start))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct arch *const arches[] = { &arch_x86_64, &arch_arm64 };
	const struct span section = { data, size, SECTION_ADDRESS };

	for (size_t i = 0; i < ARRAY_SIZE(arches); i++) {
		struct sframe table = {};

		if (sframe_parse(&table, arches[i], &section, size % 2) > 0)
			for (size_t j = 0; j < min(table.functions.count, (size_t)MAX_FUNCTIONS);
			     j++)
				read_function(&table, &table.functions.items[j]);
		sframe_free(&table);
	}
	return 0;
}
