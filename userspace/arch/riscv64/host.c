// SPDX-License-Identifier: GPL-2.0-only
/* Running on RISC-V 64. */
#include "arch/host.h"

#ifdef __riscv
const struct arch *arch_of_host(void)
{
	return &arch_riscv64;
}

u64 host_cpu_ticks(void)
{
	u64 ticks;

	asm volatile("rdtime %0" : "=r"(ticks));
	return ticks;
}

u64 host_pointer_mask(void)
{
	return 0;
}
#endif
