/* SPDX-License-Identifier: GPL-2.0-only */
/* x86-64 assembly whose rules are right, or whose frame cannot be known. None of it is to be run. */
.macro FUNCTION name
	.text
	.type	\name, @function
\name:
	.cfi_startproc
.endm

.macro END name
	.cfi_endproc
	.size	\name, . - \name
.endm

.macro SAVE reg
	push	\reg
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \reg, 0
.endm

.macro RESTORE reg
	pop	\reg
	.cfi_adjust_cfa_offset -8
	.cfi_restore \reg
.endm

FUNCTION saves_flags
	pushfq
	.cfi_adjust_cfa_offset 8
	popfq
	.cfi_adjust_cfa_offset -8
	ret
END saves_flags

FUNCTION reads_own_address
	call	1f
1:	.cfi_adjust_cfa_offset 8
	pop	%rax
	.cfi_adjust_cfa_offset -8
	ret
END reads_own_address

FUNCTION has_subroutine
	.cfi_remember_state
	SAVE	%rbx
	call	1f
	RESTORE	%rbx
	ret
1:	.cfi_restore_state
	ret
END has_subroutine

/* The store would hit the saved %rbx, but a list that is empty is never entered. */
FUNCTION list_head_in_frame
	SAVE	%rbp
	SAVE	%rbx
	lea	-16(%rsp), %rbp
	test	%rdi, %rdi
	jz	1f
	mov	%rbp, 16(%rbp)
1:	RESTORE	%rbx
	RESTORE	%rbp
	ret
END list_head_in_frame

/* Intel's compiler finds the slot by rounding the CFA down: (CFA - 8 & -32) - 32. */
FUNCTION aligns_cfa
	SAVE	%rbp
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	and	$-32, %rsp
	sub	$32, %rsp
	mov	%rbx, (%rsp)
	.cfi_escape 0x10, 3, 8, 0x38, 0x1c, 0x09, 0xe0, 0x1a, 0x09, 0xe0, 0x22
	xor	%ebx, %ebx
	mov	(%rsp), %rbx
	.cfi_restore %rbx
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
END aligns_cfa

FUNCTION register_after_expression
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	sub	$64, %rsp
	and	$-64, %rsp
	mov	%rax, 8(%rsp)
	.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8
	xor	%eax, %eax
	mov	8(%rsp), %rsp
	.cfi_def_cfa_register %rsp
	ret
END register_after_expression

FUNCTION never_returns
	xor	%ebp, %ebp
	call	*%rdi
	ud2
END never_returns

FUNCTION thread_start
	.cfi_undefined %rip
	pop	%rdi
	call	*%rsi
	hlt
END thread_start

FUNCTION switches_stack
	mov	%rbx, %rsp
	pop	%rdi
	call	*%rdi
	ud2
END switches_stack

FUNCTION drops_return_address
	lea	8(%rsp), %rsp
	ret
END drops_return_address

	.section .note.GNU-stack, "", @progbits
