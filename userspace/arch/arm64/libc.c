// SPDX-License-Identifier: GPL-2.0-only
/* Signal frames and thread starts, as C libraries write them for arm64. */
#include "arch/arm64/arm64.h"

/* In struct rt_sigframe they follow a siginfo, 176 bytes of ucontext and the fault address. */
static const u16 sigframe_offsets[NR_REGS] = {
	312, 320, 328, 336, 344, 352, 360, 368, 376, 384, 392, 400, 408, 416, 424, 432, 440,
	448, 456, 464, 472, 480, 488, 496, 504, 512, 520, 528, 536, 544, 552, 560, 568,
};

static const struct sigreturn sigreturns[] = {
	/* mov x8, #__NR_rt_sigreturn; svc 0 */
	{ CODE_PATTERN("\x68\x11\x80\xd2\x01\x00\x00\xd4"), sigframe_offsets },
	{},
};

const struct arch_libc arm64_libc = {
	.sigreturns = sigreturns,
	.sigreturn_has_cfi = false, /* the trampoline is the vDSO's, whose CFI is incomplete */
	.start_context = CODE_PATTERN("\xe0\x03\x13\xaa"), /* mov x0, x19 */
	/* musl: ldp x1, x0, [sp], #16; blr x1 */
	.thread_calls = { CODE_PATTERN("\xe1\x03\xc1\xa8\x20\x00\x3f\xd6") },
	.lazy_binding_push = 16,
	.glibc_dtv = 0,
	.musl_dtv = -8,
	.musl_keys = -88,
};
