/* SPDX-License-Identifier: GPL-2.0-only */
/* Three nested functions without unwind rules. Each keeps data in the frame pointer. x86-64 only. */
	.text
	.globl	enter_assembly
	.type	enter_assembly, @function
enter_assembly:
	push	%rbp
	push	%rbx
	sub	$264, %rsp
	mov	%rdi, %rbx
	mov	$100000, %ebp
1:	dec	%ebp
	jnz	1b
	call	middle
	add	$264, %rsp
	pop	%rbx
	pop	%rbp
	ret
	.size	enter_assembly, . - enter_assembly

	.p2align 4
middle:
	push	%rbp
	sub	$512, %rsp
	mov	$100000, %ebp
1:	dec	%ebp
	jnz	1b
	call	inner
	add	$512, %rsp
	pop	%rbp
	ret

	.p2align 4
inner:
	push	%r12
	push	%rbp
	sub	$136, %rsp
	mov	$100000, %ebp
1:	dec	%ebp
	jnz	1b
	call	*%rbx
	add	$136, %rsp
	pop	%rbp
	pop	%r12
	ret

	.section .note.GNU-stack, "", @progbits
