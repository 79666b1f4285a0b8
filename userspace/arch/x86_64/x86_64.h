/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this directory share. Registers have their DWARF numbers. */
#ifndef ARCH_X86_64_X86_64_H
#define ARCH_X86_64_X86_64_H

#include "arch/arch.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP,
	NR_REGS
};

bool x86_64_decode(const u8 *code, size_t size, u64 address, struct insn *insn);
bool x86_64_decode_common(const u8 *code, size_t size, u64 address, struct insn *insn);
bool x86_64_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn);

extern const struct arch_plt x86_64_plt;
extern const struct arch_libc x86_64_libc;
extern const struct arch_runtimes x86_64_runtimes;
extern const struct arch_kernel x86_64_kernel;
extern const struct arch_probes x86_64_probes;

#endif
