// SPDX-License-Identifier: GPL-2.0-only
/* The registers and stack frames of arm64. */
#include <elf.h>

#include "arch/arm64/arm64.h"

const char *const arm64_reg_names[NR_REGS] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",  "x10",
	"x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
	"x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc",
};

/* enum perf_event_arm_regs has our order. */
static const u8 perf_regs[NR_REGS] = {
	0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC,
};

static const u8 compat_regs[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, PC };

const struct arch arch_arm64 = {
	.name = "arm64",
	.uname = "aarch64",
	.machine = EM_AARCH64,
	.sframe_abi = 2,
	.word_size = 8,
	.nr_regs = NR_REGS,
	.sp = SP,
	.fp = FP,
	.pc = PC,
	.lr = LR,
	.return_column = LR,
	.syscall_result = 0,
	.callee_saved = BIT(FP + 1) - BIT(19),
	.reg_names = arm64_reg_names,
	.call_push_size = 0,
	.stack_alignment = 16,
	.red_zone = 0,
	.record = { .caller_fp = 0, .return_address = 8, .end = 16, .ends_frame = false },
	.perf_regs = perf_regs,
	.nr_perf_regs = ARRAY_SIZE(perf_regs),
	.perf_record_regs = BIT(NR_REGS) - 1,
	.nr_optional_perf_regs = 1, /* the vector granule of SVE */
	.compat = &arch_arm,
	.compat_regs = compat_regs,
	.decode = arm64_decode,
	.call_before = arm64_call_before,
	.plt = &arm64_plt,
	.libc = &arm64_libc,
	.runtimes = &arm64_runtimes,
	.kernel = &arm64_kernel,
	.probes = &arm64_probes,
};
