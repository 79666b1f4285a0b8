// SPDX-License-Identifier: GPL-2.0-only
/* Signal frames and thread starts, as C libraries write them for x86-64. */
#include <string.h>

#include "arch/x86_64/x86_64.h"

static bool is_sigreturn(const u8 *code, size_t size)
{
	/* mov $__NR_rt_sigreturn to %rax, as glibc and musl have it, or to %eax; then syscall */
	static const u8 wide[] = { 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 };
	static const u8 narrow[] = { 0xb8, 15, 0, 0, 0, 0x0f, 0x05 };

	return (size >= sizeof(wide) && !memcmp(code, wide, sizeof(wide))) ||
	       (size >= sizeof(narrow) && !memcmp(code, narrow, sizeof(narrow)));
}

/* The handler's return leaves SP at a struct ucontext, whose struct sigcontext is 40 bytes in. */
static const u16 sigframe_offsets[NR_REGS] = {
	[R8] = 40,   [R9] = 48,	  [R10] = 56,  [R11] = 64,  [R12] = 72,	 [R13] = 80,
	[R14] = 88,  [R15] = 96,  [RDI] = 104, [RSI] = 112, [RBP] = 120, [RBX] = 128,
	[RDX] = 136, [RAX] = 144, [RCX] = 152, [RSP] = 160, [RIP] = 168,
};

const struct arch_libc x86_64_libc = {
	.is_sigreturn = is_sigreturn,
	.max_sigreturn_size = 9,
	.sigframe_offsets = sigframe_offsets,
	.sigreturn_has_cfi = true,
	.start_context = CODE_PATTERN("\x48\x89\xdc"), /* mov %rbx,%rsp */
	/* xor %ebp,%ebp; pop %rdi; call *%r9 */
	.musl_thread_call = CODE_PATTERN("\x31\xed\x5f\x41\xff\xd1"),
	.clone_without_cfi = CODE_PATTERN("\x0f\x05"), /* syscall */
	.pthread_is_thread_pointer = true,
	.glibc_dtv = 8,
	.musl_dtv = 8,
	.musl_keys = 128,
};
