/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this directory share. Registers have their DWARF numbers. */
#ifndef ARCH_RISCV64_RISCV64_H
#define ARCH_RISCV64_RISCV64_H

#include "arch/arch.h"
#include "arch/bit_field.h"

#define ZERO 0
#define RA 1
#define SP 2
#define FP 8
#define A0 10
#define PC 32
#define NR_REGS 33

bool riscv64_decode(const u8 *code, size_t size, u64 address, struct insn *insn);
bool riscv64_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn);

extern const struct arch_plt riscv64_plt;
extern const struct arch_libc riscv64_libc;
extern const struct arch_kernel riscv64_kernel;
extern const struct arch_probes riscv64_probes;
extern const char *const riscv64_reg_names[NR_REGS];

#endif
