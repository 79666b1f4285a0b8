/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * SFrame, the compact unwind table of GNU binutils, in versions 1 to 3. A row gives only the CFA,
 * the return address and the frame pointer, so its rule leaves other callee-saved registers undefined.
 */
#ifndef IMAGE_RULES_SFRAME_H
#define IMAGE_RULES_SFRAME_H

#include "image/rules/fde.h"
#include "image/rules/rule_builder.h"

#define SFRAME_LAST_VERSION 3

struct sframe {
	const struct arch *arch;
	u8 version;
	bool pc_relative; /* a function's address counts from its entry, not from the section */
	s8 fixed_fp_offset; /* or 0 if each row has it */
	s8 fixed_ra_offset;
	struct span entries;
	struct span rows;
	struct ranges functions; /* their values are indexes into @entries */
};

/* The rows of one function. */
struct sframe_rows {
	const struct sframe *table;
	struct cursor data;
	u64 start;
	u64 end;
	u32 left;
	u8 address_size;
	u8 repeat_size; /* the rows apply to each block of this size, as in a PLT; else 0 */
	bool flexible;
	bool signal;
};

/*
 * These fill in a zeroed table. They return 1, 0 if the file has none, -EPROTONOSUPPORT with
 * @table->version set, -EINVAL if the header is damaged or for another machine, or -ENOMEM.
 */
int sframe_open(struct sframe *table, const struct elf_file *file);
int sframe_parse(struct sframe *table, const struct arch *arch, const struct span *section,
		 bool is_object);

void sframe_free(struct sframe *table);

/* @function is one of @table->functions. */
void sframe_rows_start(struct sframe_rows *rows, const struct sframe *table,
		       const struct range *function);

/* Returns 1 with the next row in @builder, 0 after the last, or -EINVAL if it is damaged. */
int sframe_rows_next(struct sframe_rows *rows, struct rule_builder *builder);

/* Finds the row that holds @address. Any thread may call. */
bool sframe_row(const struct sframe *table, u64 address, struct rule_builder *builder);

#endif
