// SPDX-License-Identifier: GPL-2.0-only
/* The arguments of functions on arm64, and the operands of its USDT notes. */
#include "arch/arm64/arm64.h"

static bool take_register(struct strview *text, u8 *reg)
{
	u64 number;

	*reg = SP;
	if (strview_skip(text, "sp"))
		return true;
	if (strview_skip_any(text, "xw") != 1 || !strview_take_decimal(text, &number))
		return false;
	*reg = number;
	return number <= LR;
}

/* "5", "x0", "[x1]" or "[sp, 16]" */
static bool parse_operand(struct strview text, struct operand *operand)
{
	*operand = (struct operand){ .kind = OPERAND_CONSTANT };
	if (operand_take_number(&text, &operand->number))
		return !strview_size(text);
	operand->kind = strview_skip(&text, "[") ? OPERAND_MEMORY : OPERAND_REGISTER;
	if (!take_register(&text, &operand->reg))
		return false;
	if (operand->kind == OPERAND_REGISTER)
		return !strview_size(text);
	if (strview_skip_any(&text, ", #") && !operand_take_number(&text, &operand->number))
		return false;
	return strview_is(text, "]");
}

const struct arch_probes arm64_probes = {
	.arguments = { 0, 1, 2, 3, 4, 5 },
	.nr_arguments = NR_PROBE_ARGUMENTS,
	.tracefs_names = arm64_reg_names,
	.parse_operand = parse_operand,
};
