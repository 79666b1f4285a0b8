// SPDX-License-Identifier: GPL-2.0-only
/* Linux on RISC-V 64. */
#include "arch/riscv64/riscv64.h"

/* From arch/riscv/kernel/traps.c. Exceptions pass through the same handle_exception. */
static const char *const interrupt_entries[] = { "handle_riscv_irq", NULL };

const struct arch_kernel riscv64_kernel = {
	.lowest_address = BIT(63),
	.interrupt_entries = interrupt_entries,
};
