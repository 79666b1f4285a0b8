/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this directory share. Registers have their DWARF numbers. */
#ifndef ARCH_I386_I386_H
#define ARCH_I386_I386_H

#include "arch/arch.h"

enum {
	EAX,
	ECX,
	EDX,
	EBX,
	ESP,
	EBP,
	ESI,
	EDI,
	EIP,
	I386_NR_REGS
};

bool i386_decode(const u8 *code, size_t size, u64 address, struct insn *insn);
bool i386_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn);

extern const struct arch_plt i386_plt;
extern const struct arch_libc i386_libc;

#endif
