// SPDX-License-Identifier: GPL-2.0-only
/* The arguments of functions on RISC-V 64, and the operands of its USDT notes. */
#include "arch/riscv64/riscv64.h"

static bool parse_register(struct strview text, u8 *reg)
{
	for (*reg = RA; *reg < PC; ++*reg) {
		if (strview_is(text, riscv64_reg_names[*reg]))
			return true;
	}
	return false;
}

/* "5", "zero", "a0" or "-20(s0)" */
static bool parse_operand(struct strview text, struct operand *operand)
{
	*operand = (struct operand){ .kind = OPERAND_CONSTANT };
	if (strview_is(text, "zero"))
		return true;
	if (!operand_take_number(&text, &operand->number)) {
		operand->kind = OPERAND_REGISTER;
		return parse_register(text, &operand->reg);
	}
	if (!strview_size(text))
		return true;
	if (!strview_skip(&text, "(") || !strview_size(text) || *--text.end != ')')
		return false;
	operand->kind = OPERAND_MEMORY;
	return parse_register(text, &operand->reg);
}

const struct arch_probes riscv64_probes = {
	.arguments = { A0, A0 + 1, A0 + 2, A0 + 3, A0 + 4, A0 + 5 },
	.nr_arguments = NR_PROBE_ARGUMENTS,
	.ftrace_site_size = 8,
	.tracefs_names = riscv64_reg_names,
	.parse_operand = parse_operand,
};
