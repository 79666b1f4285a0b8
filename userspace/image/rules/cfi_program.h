/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The interpreter of DWARF call frame instructions, which yields the rows of one FDE in order.
 * libdw can only run an FDE up to one address, needs a lock, and keeps every FDE that it has seen.
 */
#ifndef IMAGE_RULES_CFI_PROGRAM_H
#define IMAGE_RULES_CFI_PROGRAM_H

#include "image/rules/fde.h"
#include "image/rules/rule_builder.h"

#define MAX_REMEMBERED_ROWS 16

/**
 * struct cfi_columns - what DW_CFA_remember_state remembers
 * @cfa: the register and offset, which stay in effect under an expression
 * @cfa_expression: has RULE_BASE_UNDEFINED unless an expression gives the CFA
 * @changed: a bit for each entry of @regs that is set; the other registers keep their values
 * @regs: the rule of each register
 */
struct cfi_columns {
	struct rule_value cfa;
	struct rule_value cfa_expression;
	u64 changed;
	struct rule_value regs[MAX_REGS];
};

struct cfi_program {
	const struct arch *arch;
	const struct fde *fde;
	struct rule_builder *builder;
	struct cursor code;
	u64 address;
	u64 args_size; /* of this row: what the caller has pushed, and a landing pad expects gone */
	unsigned int depth;
	struct cfi_columns now;
	struct cfi_columns initial;
	struct cfi_columns remembered[MAX_REMEMBERED_ROWS];
};

void cfi_program_start(struct cfi_program *program, const struct arch *arch,
		       enum rule_origin origin, const struct fde *fde,
		       struct rule_builder *builder);

/*
 * Puts the next row that ends after @address into the builder. Returns 1, 0 after the last row, or
 * -EINVAL if the instructions are damaged.
 */
int cfi_program_next(struct cfi_program *program, u64 address);

#endif
