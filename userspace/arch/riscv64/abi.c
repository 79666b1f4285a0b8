// SPDX-License-Identifier: GPL-2.0-only
/* The registers and stack frames of RISC-V 64. */
#include <elf.h>

#include "arch/riscv64/riscv64.h"

const char *const riscv64_reg_names[NR_REGS] = {
	"zero", "ra", "sp", "gp", "tp",	 "t0",	"t1", "t2", "s0", "s1", "a0",
	"a1",	"a2", "a3", "a4", "a5",	 "a6",	"a7", "s2", "s3", "s4", "s5",
	"s6",	"s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6", "pc",
};

/* enum perf_event_riscv_regs has the program counter in the place of the zero register. */
static const u8 perf_regs[] = {
	PC, 1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15,
	16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
};

static const struct arch_runtimes no_runtimes;

const struct arch arch_riscv64 = {
	.name = "riscv64",
	.uname = "riscv64",
	.machine = EM_RISCV,
	.word_size = 8,
	.nr_regs = NR_REGS,
	.sp = SP,
	.fp = FP,
	.pc = PC,
	.lr = RA,
	.return_column = RA,
	.syscall_result = A0,
	.callee_saved = BIT(FP) | BIT(9) | (BIT(28) - BIT(18)),
	.reg_names = riscv64_reg_names,
	.stack_alignment = 16,
	.record = { .caller_fp = -16, .return_address = -8, .end = 0, .ends_frame = true },
	.perf_regs = perf_regs,
	.nr_perf_regs = ARRAY_SIZE(perf_regs),
	.perf_record_regs = BIT(ARRAY_SIZE(perf_regs)) - 1,
	.decode = riscv64_decode,
	.call_before = riscv64_call_before,
	.plt = &riscv64_plt,
	.libc = &riscv64_libc,
	.runtimes = &no_runtimes,
	.kernel = &riscv64_kernel,
	.probes = &riscv64_probes,
};
