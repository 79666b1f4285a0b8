// SPDX-License-Identifier: GPL-2.0-only
/* Signal frames and thread starts, as C libraries write them for arm64. */
#include "arch/arm64/arm64.h"
#include "base/cursor.h"

#define MOV_X8_RT_SIGRETURN 0xd2801168

static bool is_sigreturn(const u8 *code, size_t size)
{
	struct cursor cur = cursor_over(code, size);

	return cursor_u32(&cur) == MOV_X8_RT_SIGRETURN && cursor_u32(&cur) == SVC_0;
}

/* In struct rt_sigframe they follow a siginfo, 176 bytes of ucontext and the fault address. */
static const u16 sigframe_offsets[NR_REGS] = {
	312, 320, 328, 336, 344, 352, 360, 368, 376, 384, 392, 400, 408, 416, 424, 432, 440,
	448, 456, 464, 472, 480, 488, 496, 504, 512, 520, 528, 536, 544, 552, 560, 568,
};

const struct arch_libc arm64_libc = {
	.is_sigreturn = is_sigreturn,
	.max_sigreturn_size = 2 * INSN_SIZE,
	.sigframe_offsets = sigframe_offsets,
	.sigreturn_has_cfi = false, /* the trampoline is the vDSO's, whose CFI is incomplete */
	.start_context = CODE_PATTERN("\xe0\x03\x13\xaa"), /* mov x0, x19 */
	/* ldp x1, x0, [sp], #16; blr x1 */
	.musl_thread_call = CODE_PATTERN("\xe1\x03\xc1\xa8\x20\x00\x3f\xd6"),
	.lazy_binding_push = 16,
	.glibc_dtv = 0,
	.musl_dtv = -8,
	.musl_keys = -88,
};
