/* SPDX-License-Identifier: GPL-2.0-only */
/* A 32-bit program that spins two frames deep, with the return addresses in %eax and %edx. */
	.globl _start
_start:
	xor	%ebp, %ebp
	call	outer
outer:
	mov	(%esp), %edx
	push	%ebp
	mov	%esp, %ebp
	call	inner
inner:
	mov	(%esp), %eax
	push	%ebp
	mov	%esp, %ebp
1:	jmp	1b

	.section .note.GNU-stack, "", @progbits
