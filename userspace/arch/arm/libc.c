// SPDX-License-Identifier: GPL-2.0-only
/* Signal frames and thread starts, as C libraries write them for 32-bit ARM. */
#include "arch/arm/arm.h"

/* In struct sigframe they follow 20 bytes of ucontext and three words of sigcontext. */
static const u16 plain[NR_REGS] = {
	32, 36, 40, 44, 48, 52, 56, 60, 64, 68, 72, 76, 80, 84, 88, 92
};
static const u16 with_siginfo[NR_REGS] = { 160, 164, 168, 172, 176, 180, 184, 188,
					   192, 196, 200, 204, 208, 212, 216, 220 };

/* "mov r7, #__NR_sigreturn; svc 0" or the same for rt_sigreturn, as ARM, Thumb-2 and Thumb code */
static const struct sigreturn sigreturns[] = {
	{ CODE_PATTERN("\x77\x70\xa0\xe3\x00\x00\x00\xef"), plain },
	{ CODE_PATTERN("\x4f\xf0\x77\x07\x00\xdf"), plain },
	{ CODE_PATTERN("\x77\x27\x00\xdf"), plain },
	{ CODE_PATTERN("\xad\x70\xa0\xe3\x00\x00\x00\xef"), with_siginfo },
	{ CODE_PATTERN("\x4f\xf0\xad\x07\x00\xdf"), with_siginfo },
	{ CODE_PATTERN("\xad\x27\x00\xdf"), with_siginfo },
	{},
};

const struct arch_libc arm_libc = {
	.sigreturns = sigreturns,
	.start_context = CODE_PATTERN("\x04\x00\xb0\xe1"), /* movs r0, r4 */
	.thread_calls = {
		/* glibc: ldr r0, [sp, #4]; ldr ip, [sp], #8; blx ip */
		CODE_PATTERN("\x01\x98\x5d\xf8\x08\xcb\xe0\x47"),
		CODE_PATTERN("\x04\x00\x9d\xe5\x08\xc0\x9d\xe4\x3c\xff\x2f\xe1"),
	},
};
