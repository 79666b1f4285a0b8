// SPDX-License-Identifier: GPL-2.0-only
/* The arguments of functions on 32-bit ARM. Only kprobes take them, since uprobes are refused. */
#include "arch/arm/arm.h"

static const char *const tracefs_names[NR_REGS] = {
	"r0", "r1", "r2",  "r3", "r4", "r5", "r6", "r7",
	"r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc",
};

static bool parse_operand(struct strview text, struct operand *operand)
{
	return false;
}

const struct arch_probes arm_probes = {
	.arguments = { 0, 1, 2, 3 },
	.nr_arguments = 4,
	.tracefs_names = tracefs_names,
	.parse_operand = parse_operand,
};
