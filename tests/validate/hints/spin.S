/* SPDX-License-Identifier: GPL-2.0-only */
/* Two loops that spin for %rdi turns, and differ only in what the unwind table is told. */
#include <linux/linkage.h>
#include <asm/nospec-branch.h>
#include <asm/unwind_hints.h>

	.text
SYM_FUNC_START(spin_with_right_hint)
	push	$0
	push	$0
1:	dec	%rdi
	jnz	1b
	add	$16, %rsp
	RET
SYM_FUNC_END(spin_with_right_hint)

SYM_FUNC_START(spin_with_wrong_hint)
	push	$0
	push	$0
	UNWIND_HINT_SAVE
	nop
	UNWIND_HINT_FUNC /* says that nothing has been pushed */
	.globl	wrong_from
	.set	wrong_from, . - spin_with_wrong_hint
1:	dec	%rdi
	jnz	1b
	UNWIND_HINT_RESTORE
	add	$16, %rsp
	RET
SYM_FUNC_END(spin_with_wrong_hint)
