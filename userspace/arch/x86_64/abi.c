// SPDX-License-Identifier: GPL-2.0-only
/* The registers and stack frames of x86-64. */
#include <elf.h>

#include "arch/x86_64/x86_64.h"

static const char *const reg_names[NR_REGS] = {
	"%rax", "%rdx", "%rcx", "%rbx", "%rsi", "%rdi", "%rbp", "%rsp", "%r8",
	"%r9",	"%r10", "%r11", "%r12", "%r13", "%r14", "%r15", "%rip",
};

/* enum perf_event_x86_regs; the gap holds the flags and six segment registers. */
static const u8 perf_regs[] = {
	RAX,	RBX,	RCX,	RDX,	RSI, RDI, RBP, RSP, RIP, NO_REG, NO_REG, NO_REG,
	NO_REG, NO_REG, NO_REG, NO_REG, R8,  R9,  R10, R11, R12, R13,	 R14,	 R15,
};

static const u8 compat_regs[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, RIP };

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.uname = "x86_64",
	.machine = EM_X86_64,
	.sframe_abi = 3,
	.word_size = 8,
	.nr_regs = NR_REGS,
	.sp = RSP,
	.fp = RBP,
	.pc = RIP,
	.lr = NO_REG,
	.return_column = RIP,
	.syscall_result = RAX,
	.callee_saved = BIT(RBX) | BIT(RBP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15),
	.reg_names = reg_names,
	.call_push_size = 8,
	.stack_alignment = 16,
	.red_zone = 128,
	.record = { .caller_fp = 0, .return_address = 8, .end = 16, .ends_frame = true },
	.perf_regs = perf_regs,
	.nr_perf_regs = ARRAY_SIZE(perf_regs),
	.perf_record_regs = 0xff0fff, /* all but DS, ES, FS and GS */
	.compat = &arch_i386,
	.compat_regs = compat_regs,
	.has_slow_decoder = true,
	.decode = x86_64_decode,
	.decode_common = x86_64_decode_common,
	.call_before = x86_64_call_before,
	.plt = &x86_64_plt,
	.libc = &x86_64_libc,
	.runtimes = &x86_64_runtimes,
	.kernel = &x86_64_kernel,
	.probes = &x86_64_probes,
};
