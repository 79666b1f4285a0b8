// SPDX-License-Identifier: GPL-2.0-only
/* Running on arm64. */
#include "arch/host.h"

#ifdef __aarch64__
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/arm64/arm64.h"

const struct code_pattern host_syscall_insn = CODE_PATTERN("\x01\x00\x00\xd4");

const struct arch *arch_of_host(void)
{
	return &arch_arm64;
}

u64 host_cpu_ticks(void)
{
	u64 ticks;

	asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

/* XPACLRI clears the signature from a user address, and does nothing on a core that signs none. */
u64 host_pointer_mask(void)
{
	const u64 address = BIT(55) - 1;
	register u64 lr __asm__("x30") = address;

	__asm__("hint #7" : "+r"(lr));
	return address ^ lr;
}

void host_number_registers(const struct user_regs_struct *raw, u64 *regs)
{
	memcpy(regs, raw, NR_REGS * sizeof(*regs));
}

u64 host_syscall_number(const struct user_regs_struct *raw, bool entered)
{
	return raw->regs[8];
}

void host_prepare_syscall(struct user_regs_struct *raw, u64 pc, u64 number, const u64 args[3])
{
	raw->pc = pc;
	raw->regs[8] = number;
	memcpy(raw->regs, args, 3 * sizeof(*args));
}

bool host_clear_trap_flag(struct user_regs_struct *raw)
{
	return false;
}

u64 host_tracee_pointer_mask(pid_t tid)
{
	u64 data_and_code[2];
	struct iovec vector = { data_and_code, sizeof(data_and_code) };

	return ptrace(PTRACE_GETREGSET, tid, NT_ARM_PAC_MASK, &vector) ? 0 : data_and_code[1];
}

bool host_break_at(pid_t tid, u64 address)
{
	return false;
}

unsigned long host_insert_breakpoint(unsigned long text)
{
	return (text & ~(unsigned long)UINT32_MAX) | BRK_0;
}

static u32 first_insn(const u8 *code, size_t size)
{
	struct cursor cur = cursor_over(code, size);

	return cursor_u32(&cur);
}

bool host_is_exclusive_load(const u8 *code, size_t size)
{
	u32 word = first_insn(code, size);

	return (word & 0x3fe00000) == 0x08400000 || (word & 0xbfe00000) == 0x88600000;
}

size_t host_exclusive_exits(const u8 *code, size_t size, u64 pc, u64 *exits)
{
	struct insn insn;
	size_t count = 0;

	for (size_t at = INSN_SIZE; at < size && arm64_decode(code + at, size - at, pc + at, &insn);
	     at += INSN_SIZE) {
		if (insn.kind == INSN_BRANCH && insn.target != pc)
			exits[count++] = insn.target;
		if ((first_insn(code + at, size - at) & 0x3fc00000) == 0x08000000) { /* stxr */
			exits[count++] = pc + at + INSN_SIZE;
			return count;
		}
	}
	return 0;
}
#endif
