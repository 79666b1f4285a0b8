/* SPDX-License-Identifier: GPL-2.0-only */
/* Parsing the DWARF expressions of call frame information. */
#ifndef IMAGE_RULES_CFI_EXPRESSION_H
#define IMAGE_RULES_CFI_EXPRESSION_H

#include "image/rules/rule_builder.h"

enum cfi_expression_use {
	EXPRESSION_OF_CFA,
	EXPRESSION_OF_VALUE, /* this and the next start with the CFA on the stack */
	EXPRESSION_OF_ADDRESS,
};

/* The operations go into @builder. False if one is not known, or there is no room. */
bool cfi_expression_parse(const struct arch *arch, struct cursor code, enum cfi_expression_use use,
			  struct rule_builder *builder, struct rule_value *value);

#endif
