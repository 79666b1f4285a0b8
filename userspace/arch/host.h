/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What only the machine that we run on can do. Each machine's host.c defines these functions and
 * arch_of_host(), and is empty in a build for another machine.
 */
#ifndef ARCH_HOST_H
#define ARCH_HOST_H

#include <sys/types.h>
#include <sys/user.h>

#include "arch/arch.h"

/* The counter that a jitdump with JITDUMP_FLAGS_ARCH_TIMESTAMP reads. */
u64 host_cpu_ticks(void);

/* The bits of a user return address that hold its signature. */
u64 host_pointer_mask(void);

struct user_regs_struct;

/*
 * The rest serves the single-stepper, and only the machines in SINGLE_STEP_CPUS of the Makefile have it.
 * @raw is a thread's NT_PRSTATUS register set.
 */

extern const struct code_pattern host_syscall_insn;

/* Copies the registers to @regs by their DWARF numbers. */
void host_number_registers(const struct user_regs_struct *raw, u64 *regs);

/* The system call that a thread has @entered, or is about to make. */
u64 host_syscall_number(const struct user_regs_struct *raw, bool entered);

/* Sets the registers for a system call by the instruction at @pc. */
void host_prepare_syscall(struct user_regs_struct *raw, u64 pc, u64 number, const u64 args[3]);

/* Clears a single-step flag that the kernel has left set. False if it was not set. */
bool host_clear_trap_flag(struct user_regs_struct *raw);

/* host_pointer_mask() for a traced thread. */
u64 host_tracee_pointer_mask(pid_t tid);

/* Sets a hardware breakpoint for one thread, or with 0 removes it. False if there is none. */
bool host_break_at(pid_t tid, u64 address);

/* Returns @text, a word of code, with a breakpoint as its first instruction. */
unsigned long host_insert_breakpoint(unsigned long text);

/* The longest sequence from an exclusive load to its store that is followed. */
#define MAX_EXCLUSIVE_BYTES 64

/* Does @code start with an exclusive load? A single step after it makes its store fail for ever. */
bool host_is_exclusive_load(const u8 *code, size_t size);

/*
 * Finds the addresses at which control can leave the sequence that such a load at @pc starts.
 * @exits has room for MAX_EXCLUSIVE_BYTES. Returns how many there are, or 0 if there is no store.
 */
size_t host_exclusive_exits(const u8 *code, size_t size, u64 pc, u64 *exits);

#endif
