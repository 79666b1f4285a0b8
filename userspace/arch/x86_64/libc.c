// SPDX-License-Identifier: GPL-2.0-only
/* Signal frames and thread starts, as C libraries write them for x86-64. */
#include "arch/x86_64/x86_64.h"

/* The handler's return leaves SP at a struct ucontext, whose struct sigcontext is 40 bytes in. */
static const u16 sigframe_offsets[NR_REGS] = {
	[R8] = 40,   [R9] = 48,	  [R10] = 56,  [R11] = 64,  [R12] = 72,	 [R13] = 80,
	[R14] = 88,  [R15] = 96,  [RDI] = 104, [RSI] = 112, [RBP] = 120, [RBX] = 128,
	[RDX] = 136, [RAX] = 144, [RCX] = 152, [RSP] = 160, [RIP] = 168,
};

/* mov $__NR_rt_sigreturn to %rax, as glibc and musl have it, or to %eax; then syscall */
static const struct sigreturn sigreturns[] = {
	{ CODE_PATTERN("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"), sigframe_offsets },
	{ CODE_PATTERN("\xb8\x0f\x00\x00\x00\x0f\x05"), sigframe_offsets },
	{},
};

const struct arch_libc x86_64_libc = {
	.sigreturns = sigreturns,
	.sigreturn_has_cfi = true,
	.start_context = CODE_PATTERN("\x48\x89\xdc"), /* mov %rbx,%rsp */
	/* musl: xor %ebp,%ebp; pop %rdi; call *%r9 */
	.thread_calls = { CODE_PATTERN("\x31\xed\x5f\x41\xff\xd1") },
	.clone_without_cfi = CODE_PATTERN("\x0f\x05"), /* syscall */
	.pthread_is_thread_pointer = true,
	.glibc_dtv = 8,
	.musl_dtv = 8,
	.musl_keys = 128,
};
