// SPDX-License-Identifier: GPL-2.0-only
/* The arguments of functions on x86-64, and the AT&T operands of its USDT notes. */
#include "arch/x86_64/x86_64.h"

static const char *const tracefs_names[NR_REGS] = {
	"ax", "dx",  "cx",  "bx",  "si",  "di",	 "bp",	"sp", "r8",
	"r9", "r10", "r11", "r12", "r13", "r14", "r15", "ip",
};

/* A register of any width that starts at bit 0: %rax, %eax, %ax, %al, %sil, %r8, %r8d. */
static bool parse_register(struct strview text, u8 *reg)
{
	static const char *const low_bytes[] = {
		"al", "dl", "cl", "bl", "sil", "dil", "bpl", "spl"
	};
	u64 number;

	if (!strview_skip(&text, "%"))
		return false;
	if (strview_skip(&text, "r") && strview_take_decimal(&text, &number)) {
		*reg = number;
		strview_skip_any(&text, "dwb");
		return number >= R8 && number <= R15 && !strview_size(text);
	}
	strview_skip(&text, "e");
	for (*reg = RAX; *reg < R8; ++*reg) {
		if (strview_is(text, tracefs_names[*reg]) || strview_is(text, low_bytes[*reg]))
			return true;
	}
	return false;
}

/* "$5", "%rdi", "(%rax)" or "-16(%rbp)" */
static bool parse_operand(struct strview text, struct operand *operand)
{
	*operand = (struct operand){ .kind = OPERAND_CONSTANT };
	if (strview_skip(&text, "$"))
		return operand_take_number(&text, &operand->number) && !strview_size(text);
	operand->kind = strview_chop(&text, ")") ? OPERAND_MEMORY : OPERAND_REGISTER;
	if (operand->kind == OPERAND_MEMORY && !strview_skip(&text, "(") &&
	    !(operand_take_number(&text, &operand->number) && strview_skip(&text, "(")))
		return false;
	return parse_register(text, &operand->reg);
}

const struct arch_probes x86_64_probes = {
	.arguments = { RDI, RSI, RDX, RCX, R8, R9 },
	.nr_arguments = NR_PROBE_ARGUMENTS,
	.tracefs_names = tracefs_names,
	.parse_operand = parse_operand,
};
