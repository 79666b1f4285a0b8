// SPDX-License-Identifier: GPL-2.0-only
/* The registers and stack frames of i386. Its programs are recorded under an x86-64 kernel. */
#include <elf.h>

#include "arch/i386/i386.h"

static const char *const reg_names[I386_NR_REGS] = {
	"%eax", "%ecx", "%edx", "%ebx", "%esp", "%ebp", "%esi", "%edi", "%eip",
};

/* enum perf_event_x86_regs */
static const u8 perf_regs[] = { EAX, EBX, ECX, EDX, ESI, EDI, EBP, ESP, EIP };

static const struct arch_runtimes no_runtimes;

/* A 32-bit kernel is seen only in perf.data, where its call chains are taken as they are. */
static const struct arch_kernel kernel = { .lowest_address = BIT(30) };

const struct arch arch_i386 = {
	.name = "i386",
	.uname = "i[3-6]86",
	.machine = EM_386,
	.word_size = 4,
	.nr_regs = I386_NR_REGS,
	.sp = ESP,
	.fp = EBP,
	.pc = EIP,
	.lr = NO_REG,
	.return_column = EIP,
	.syscall_result = EAX,
	.callee_saved = BIT(EBX) | BIT(EBP) | BIT(ESI) | BIT(EDI),
	.reg_names = reg_names,
	.call_push_size = 4,
	.stack_alignment = 4, /* GCC aligns to 16 only for callees that may need it */
	.record = { .caller_fp = 0, .return_address = 4, .end = 8, .ends_frame = true },
	.perf_regs = perf_regs,
	.nr_perf_regs = ARRAY_SIZE(perf_regs),
	.perf_record_regs = 0xffff,
	.has_slow_decoder = true,
	.decode = i386_decode,
	.call_before = i386_call_before,
	.plt = &i386_plt,
	.libc = &i386_libc,
	.runtimes = &no_runtimes,
	.kernel = &kernel,
};
