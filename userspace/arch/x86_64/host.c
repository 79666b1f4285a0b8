// SPDX-License-Identifier: GPL-2.0-only
/* Running on x86-64. */
#include "arch/host.h"

#ifdef __x86_64__
#include <sys/ptrace.h>

#define TRAP_FLAG BIT(8)
#define INT3 0xcc

const struct code_pattern host_syscall_insn = CODE_PATTERN("\x0f\x05");

const struct arch *arch_of_host(void)
{
	return &arch_x86_64;
}

u64 host_cpu_ticks(void)
{
	return __builtin_ia32_rdtsc();
}

u64 host_pointer_mask(void)
{
	return 0;
}

void host_number_registers(const struct user_regs_struct *raw, u64 *regs)
{
	const u64 values[] = { raw->rax, raw->rdx, raw->rcx, raw->rbx, raw->rsi, raw->rdi,
			       raw->rbp, raw->rsp, raw->r8,  raw->r9,  raw->r10, raw->r11,
			       raw->r12, raw->r13, raw->r14, raw->r15, raw->rip };

	memcpy(regs, values, sizeof(values));
}

u64 host_syscall_number(const struct user_regs_struct *raw, bool entered)
{
	return entered ? raw->orig_rax : raw->rax;
}

void host_prepare_syscall(struct user_regs_struct *raw, u64 pc, u64 number, const u64 args[3])
{
	raw->rip = pc;
	raw->rax = number;
	raw->rdi = args[0];
	raw->rsi = args[1];
	raw->rdx = args[2];
}

/* Once popf has been stepped, enable_single_step() takes the flag for the program's own. */
bool host_clear_trap_flag(struct user_regs_struct *raw)
{
	bool was_set = raw->eflags & TRAP_FLAG;

	raw->eflags &= ~TRAP_FLAG;
	return was_set;
}

u64 host_tracee_pointer_mask(pid_t tid)
{
	return 0;
}

bool host_break_at(pid_t tid, u64 address)
{
	if (address && ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, u_debugreg[0]), address))
		return false;
	return !ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, u_debugreg[7]), (u64) !!address);
}

unsigned long host_insert_breakpoint(unsigned long text)
{
	return (text & ~0xffUL) | INT3;
}

bool host_is_exclusive_load(const u8 *code, size_t size)
{
	return false;
}

size_t host_exclusive_exits(const u8 *code, size_t size, u64 pc, u64 *exits)
{
	return 0;
}
#endif
