/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a probe finds the arguments of a function, or of a USDT probe. */
#ifndef ARCH_PROBES_H
#define ARCH_PROBES_H

#include "base/strview.h"

#define NR_PROBE_ARGUMENTS 6

enum operand_kind {
	OPERAND_CONSTANT,
	OPERAND_REGISTER,
	OPERAND_MEMORY, /* at the register plus the number */
};

struct operand {
	enum operand_kind kind;
	u8 reg;
	s64 number;
};

/**
 * struct arch_probes - a machine's part in probes
 * @arguments: the registers of a C function's first integer arguments
 * @nr_arguments: entries in @arguments
 * @ftrace_site_size: the bytes that ftrace patches at the entry of a kernel function, if the kernel
 *	may refuse a kprobe there. They leave the arguments alone.
 * @tracefs_names: the names of the registers in the definition of a kprobe or uprobe
 * @parse_operand: reads an operand as the assembler spells it. False if it has another form.
 */
struct arch_probes {
	u8 arguments[NR_PROBE_ARGUMENTS];
	u8 nr_arguments;
	u8 ftrace_site_size;
	const char *const *tracefs_names;
	bool (*parse_operand)(struct strview text, struct operand *operand);
};

/* Takes a decimal number that may have a minus sign. */
static inline bool operand_take_number(struct strview *text, s64 *number)
{
	bool negative = strview_skip(text, "-");
	u64 digits;

	if (!strview_take_decimal(text, &digits))
		return false;
	*number = negative ? -digits : digits;
	return true;
}

#endif
