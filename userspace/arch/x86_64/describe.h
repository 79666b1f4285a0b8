/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of the x86-64 decoder that i386 shares. */
#ifndef ARCH_X86_64_DESCRIBE_H
#define ARCH_X86_64_DESCRIBE_H

#include <Zydis/Zydis.h>

#include "arch/insn.h"

/* Fills in @insn from what Zydis has decoded at @address. */
void x86_64_describe(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *ops,
		     u64 address, struct insn *insn);

#endif
