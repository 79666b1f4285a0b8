// SPDX-License-Identifier: GPL-2.0-only
/* Signal frames and thread starts, as C libraries and the vDSO write them for i386. */
#include "arch/i386/i386.h"

#define SIGCONTEXT_AT(start)                                                      \
	{                                                                         \
		[EDI] = (start) + 16, [ESI] = (start) + 20, [EBP] = (start) + 24, \
		[ESP] = (start) + 28, [EBX] = (start) + 32, [EDX] = (start) + 36, \
		[ECX] = (start) + 40, [EAX] = (start) + 44, [EIP] = (start) + 56  \
	}

/* struct sigframe_ia32 before and after the signal's number is popped, and rt_sigframe_ia32 */
static const u16 before_pop[I386_NR_REGS] = SIGCONTEXT_AT(4);
static const u16 after_pop[I386_NR_REGS] = SIGCONTEXT_AT(0);
static const u16 with_siginfo[I386_NR_REGS] = SIGCONTEXT_AT(160);

static const struct sigreturn sigreturns[] = {
	/* pop %eax; mov $__NR_sigreturn,%eax; int $0x80 */
	{ CODE_PATTERN("\x58\xb8\x77\x00\x00\x00\xcd\x80"), before_pop },
	{ CODE_PATTERN("\xb8\x77\x00\x00\x00\xcd\x80"), after_pop },
	{ CODE_PATTERN("\xb8\xad\x00\x00\x00\xcd\x80"), with_siginfo },
	{},
};

const struct arch_libc i386_libc = {
	.sigreturns = sigreturns,
	.sigreturn_has_cfi = true,
	.start_context = CODE_PATTERN("\x8d\x24\x9c"), /* lea (%esp,%ebx,4),%esp */
	.pthread_is_thread_pointer = true,
};
