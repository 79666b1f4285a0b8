// SPDX-License-Identifier: GPL-2.0-only
/* Linux on 32-bit ARM. */
#include "arch/arm/arm.h"

/* From arch/arm/kernel/entry-armv.S. */
static const char *const interrupt_entries[] = { "__irq_svc", "__irq_usr", NULL };

const struct arch_kernel arm_kernel = {
	.lowest_address = BIT(30) - 16 * MIB, /* the modules of CONFIG_VMSPLIT_1G */
	.interrupt_entries = interrupt_entries,
};
