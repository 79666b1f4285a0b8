// SPDX-License-Identifier: GPL-2.0-only
/*
 * The registers and stack frames of 32-bit ARM. ARM and Thumb code, and GCC and Clang, each lay out
 * a frame in their own way, so there is no frame record.
 */
#include <elf.h>

#include "arch/arm/arm.h"

static const char *const reg_names[NR_REGS] = {
	"r0", "r1", "r2",  "r3",  "r4",	 "r5", "r6", "r7",
	"r8", "r9", "r10", "r11", "r12", "sp", "lr", "pc",
};

/* enum perf_event_arm_regs has our order. */
static const u8 perf_regs[NR_REGS] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, SP, LR, PC };

static const struct arch_runtimes no_runtimes;
static const struct arch thumb;

#define BOTH_INSTRUCTION_SETS                                                                    \
	.name = "arm", .uname = "armv[5-8]*l", .machine = EM_ARM, .has_exidx = true,             \
	.has_literal_pools = true, .word_size = WORD_SIZE, .nr_regs = NR_REGS, .sp = SP,         \
	.fp = THUMB_FP, .pc = PC, .lr = LR, .return_column = LR,                                 \
	.callee_saved = BIT(ARM_FP + 1) - BIT(4), .reg_names = reg_names, .stack_alignment = 8,  \
	.record.absent = true, .perf_regs = perf_regs, .nr_perf_regs = NR_REGS, .thumb = &thumb, \
	.looks_like_thumb = arm_looks_like_thumb, .plt = &arm_plt, .libc = &arm_libc,            \
	.runtimes = &no_runtimes, .kernel = &arm_kernel

const struct arch arch_arm = {
	BOTH_INSTRUCTION_SETS, .perf_record_regs = BIT(NR_REGS) - 1,
	.decode = arm_decode,  .call_before = arm_call_before,
	.probes = &arm_probes,
};

static const struct arch thumb = {
	BOTH_INSTRUCTION_SETS,
	.decode = thumb_decode,
	.call_before = thumb_call_before,
};
