/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the decoder needs to know of a machine. The trace chooses the machine, never the host.
 *
 * Each machine has one directory, which fills in a struct arch. Code elsewhere computes with the
 * sizes, offsets and operations given here, and never asks which machine it has.
 */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include "arch/insn.h"
#include "arch/kernel.h"
#include "arch/libc.h"
#include "arch/plt.h"
#include "arch/probes.h"
#include "arch/runtimes.h"

/* Registers have their DWARF numbers, and the program counter comes after them. */
#define MAX_REGS 33
#define NO_REG 0xff

/**
 * struct frame_record - the two words that link the frames of code with frame pointers
 * @caller_fp: the offset from the frame pointer to the caller's frame pointer
 * @return_address: the offset from the frame pointer to the return address
 * @end: the offset from the frame pointer to the first byte above the record
 * @absent: compilers do not agree on a record, so the frame pointer leads nowhere
 * @ends_frame: the record is at the top of its frame, so @end gives the caller's SP, and C
 *	compilers define the CFA by the frame pointer. Otherwise @end is only a lower bound.
 */
struct frame_record {
	s8 caller_fp;
	s8 return_address;
	s8 end;
	bool absent;
	bool ends_frame;
};

/**
 * struct arch - a machine
 * @name: such as "x86_64" or "arm64"
 * @uname: a shell pattern for its name according to uname(2), and so in perf.data
 * @machine: its EM_* number in ELF
 * @sframe_abi: its number in the header of an SFrame table, or 0
 * @has_exidx: its files may have an .ARM.exidx table
 * @has_slow_decoder: what @decode gives is worth caching, and only its target depends on the address
 * @has_literal_pools: compilers put data among the instructions of a function
 * @word_size: the size of a pointer, a register and a stack slot
 * @nr_regs: the number of registers, with the program counter
 * @sp: the stack pointer
 * @fp: the frame pointer
 * @pc: the program counter
 * @lr: the register in which a call leaves the return address, or NO_REG
 * @return_column: the register under which CFI describes the return address
 * @syscall_result: the register in which a system call returns its result
 * @callee_saved: a bit for each register that a call preserves, without SP
 * @reg_names: names of the registers, as an assembler's .cfi directives spell them
 * @call_push_size: the bytes that a call pushes: the return address, or nothing if that is in @lr
 * @stack_alignment: SP is a multiple of this before a call
 * @red_zone: the bytes below SP that a function may use
 * @record: where the frame pointer points
 * @perf_regs: the register of each PERF_REG_* number, or NO_REG
 * @nr_perf_regs: entries in @perf_regs
 * @perf_record_regs: the sample_regs_user of "perf record --call-graph dwarf"
 * @nr_optional_perf_regs: how many more it may ask for on some CPUs
 * @compat: the machine whose 32-bit programs its kernel runs too, or NULL
 * @compat_regs: for each register of @compat, the one of ours in which the kernel saves it
 * @thumb: the same machine with the decoder of its second instruction set, or NULL. The lowest bit
 *	of a function's or a return address then says which set the code is in.
 */
struct arch {
	const char *name;
	const char *uname;
	u16 machine;
	u8 sframe_abi;
	bool has_exidx;
	bool has_slow_decoder;
	bool has_literal_pools;
	u8 word_size;

	u8 nr_regs;
	u8 sp;
	u8 fp;
	u8 pc;
	u8 lr;
	u8 return_column;
	u8 syscall_result;
	u64 callee_saved;
	const char *const *reg_names;

	u8 call_push_size;
	u8 stack_alignment;
	u32 red_zone;
	struct frame_record record;

	const u8 *perf_regs;
	u8 nr_perf_regs;
	u64 perf_record_regs;
	u8 nr_optional_perf_regs;

	const struct arch *compat;
	const u8 *compat_regs;
	const struct arch *thumb;

	/* Where there is @thumb: judges the code at @offset by the bytes around it. */
	bool (*looks_like_thumb)(const u8 *text, size_t size, size_t offset);
	/* Decodes the instruction at @code, which is at @address. False if there is none. */
	bool (*decode)(const u8 *code, size_t size, u64 address, struct insn *insn);

	/* Optional: the same, faster than any cache, but false for all but common instructions. */
	bool (*decode_common)(const u8 *code, size_t size, u64 address, struct insn *insn);

	/* Finds a call that ends exactly where @code does, at @end_address; prefers a direct one. */
	bool (*call_before)(const u8 *code, size_t size, u64 end_address, struct insn *insn);

	const struct arch_plt *plt;
	const struct arch_libc *libc;
	const struct arch_runtimes *runtimes;
	const struct arch_kernel *kernel;
	const struct arch_probes *probes;
};

extern const struct arch arch_x86_64;
extern const struct arch arch_i386;
extern const struct arch arch_arm64;
extern const struct arch arch_arm;
extern const struct arch arch_riscv64;
/* These return NULL for a machine that we cannot unwind. */
const struct arch *arch_by_machine(u16 machine);
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_perf_regs(u64 sample_regs_user);
const struct arch *arch_of_host(void);

/* The address of a function whose ELF symbol has @value, on any machine. */
u64 arch_function_address(u16 machine, u64 value);

/* Is this kernel function the outermost one of an interrupt, on any machine? */
bool arch_is_interrupt_entry(const char *function);

/* The bits of a return address that are no part of the address, besides a signature. */
static inline u64 arch_instruction_set_bits(const struct arch *arch)
{
	return arch && arch->thumb ? BIT(0) : 0;
}

/* Reads one word of the machine. */
static inline u64 arch_cursor_word(const struct arch *arch, struct cursor *cur)
{
	return arch->word_size == sizeof(u64) ? cursor_u64(cur) : cursor_u32(cur);
}

#endif
