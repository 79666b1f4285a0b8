/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the programs know of a machine is in its file in arch/, which is named as the compiler
 * names the machine. A port is one such file. It provides:
 *
 * RAW_REGS: how many words at the start of a struct pt_regs are user ABI. They are the "raw"
 *	registers, and RAW_FP, RAW_LR, RAW_SP and RAW_PC index them. RAW_COMPAT_SP is the SP of 32-bit code.
 * NR_REGS, number_registers(): the registers in the order of struct tracecap_stack
 * raw_register(): which raw register one of those is
 * UCONTEXT_SP: the offset of the stack pointer in a struct ucontext
 * user_abi(): the word size, the red zone and the frame record, of native or of 32-bit code
 * in_user_mode(), in_compat_mode(): tests of raw registers
 * compat_interrupted_sp(): the SP in the outermost 32-bit signal frame of a signal stack, or zero
 * saved_registers(): the address of the registers that a task left user mode with
 * in_entry_code(): whether a sample came where the saved registers may not go with user memory
 * preempt_count(): the low half of the CPU's preempt count
 * thread_pointer(): that of the running task, or zero if it cannot be a C library's
 * read_user(): reads all of some bytes of the running task, or fails
 * store_release(): BPF has no such instruction before Linux 6.15
 * arch_init(): runs once in the loader's thread, and is given the address of a word there that
 *	holds its own address
 */
#ifndef BPF_ARCH_H
#define BPF_ARCH_H

#include "maps.h"

#if !__has_include(ARCH_HEADER)
#error "bpf/arch/ has no file for this machine"
#endif
#include ARCH_HEADER

/* The offset of uc_stack in a struct ucontext. */
#define UCONTEXT_STACK 16

/* struct bpf_perf_event_data, whose own definition depends on the machine that compiles it. */
struct overflow {
	__u64 regs[RAW_REGS];
	__u64 period;
};

#endif
