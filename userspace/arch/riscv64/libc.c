// SPDX-License-Identifier: GPL-2.0-only
/* Signal frames and thread starts, as C libraries and the vDSO write them for RISC-V 64. */
#include "arch/riscv64/riscv64.h"

/* In struct rt_sigframe they follow a siginfo and 176 bytes of ucontext; the pc is first. */
static const u16 sigframe[NR_REGS] = {
	304, 312, 320, 328, 336, 344, 352, 360, 368, 376, 384, 392, 400, 408, 416, 424, 432,
	440, 448, 456, 464, 472, 480, 488, 496, 504, 512, 520, 528, 536, 544, 552, 304,
};

static const struct sigreturn sigreturns[] = {
	/* li a7, __NR_rt_sigreturn; ecall */
	{ CODE_PATTERN("\x93\x08\xb0\x08\x73\x00\x00\x00"), sigframe },
	{},
};

const struct arch_libc riscv64_libc = {
	.sigreturns = sigreturns,
	/* ld a1, 0(sp); ld a0, 8(sp); jalr a1 */
	.thread_calls = { CODE_PATTERN("\x82\x65\x22\x65\x82\x95") },
};
