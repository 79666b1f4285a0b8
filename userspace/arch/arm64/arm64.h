/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this directory share. Registers have their DWARF numbers. */
#ifndef ARCH_ARM64_ARM64_H
#define ARCH_ARM64_ARM64_H

#include "arch/arch.h"

#define FP 29
#define LR 30
#define SP 31 /* the zero register has the same number, in the encodings that do not take SP */
#define PC 32
#define NR_REGS 33
#define INSN_SIZE 4

#define SVC_0 0xd4000001
#define BRK_0 0xd4200000

bool arm64_decode(const u8 *code, size_t size, u64 address, struct insn *insn);
bool arm64_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn);

extern const struct arch_plt arm64_plt;
extern const struct arch_libc arm64_libc;
extern const struct arch_runtimes arm64_runtimes;
extern const struct arch_kernel arm64_kernel;
extern const struct arch_probes arm64_probes;
extern const char *const arm64_reg_names[NR_REGS];

#endif
