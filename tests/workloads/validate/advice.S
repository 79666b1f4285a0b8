/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * x86-64 functions that each lack one directive, or have a wrong one. The macro FIX_name stands where
 * the right one belongs, and is empty until a test defines it as what validate has advised.
 */
.macro FUNCTION name
	.text
	.globl	\name
	.type	\name, @function
\name:
	.cfi_startproc
.endm

.macro END name
	.cfi_endproc
	.size	\name, . - \name
.endm

FUNCTION pushes
	push	$0
	FIX_pushes
	nop
	pop	%rax
	.cfi_def_cfa %rsp, 8
	ret
END pushes

/* The wrong slot holds the same value as the right one. */
FUNCTION same_value
	mov	%rbx, -24(%rsp)
	xorq	$1, -24(%rsp)
	xorq	$1, -24(%rsp)
	push	%rbx
	.cfi_def_cfa_offset 16
	.cfi_offset %rbx, -32
	FIX_same_value
	not	%rbx
	pop	%rbx
	.cfi_def_cfa_offset 8
	.cfi_restore %rbx
	ret
END same_value

FUNCTION copies
	mov	%rbx, %rsi
	FIX_copies
	not	%rbx
	mov	%rsi, %rbx
	.cfi_restore %rbx
	ret
END copies

/* The slot is at no fixed distance from the CFA. */
FUNCTION realigns
	push	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	sub	$256, %rsp
	and	$-64, %rsp
	mov	%rbx, 192(%rsp)
	.cfi_rel_offset %rbx, 192
	FIX_realigns
	not	%rbx
	mov	192(%rsp), %rbx
	.cfi_restore %rbx
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
END realigns

FUNCTION keeps_sp_in_frame
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	sub	$128, %rsp
	and	$-64, %rsp
	mov	%rax, 8(%rsp)
	.cfi_def_cfa %rsp, 136
	FIX_keeps_sp_in_frame
	xor	%eax, %eax
	mov	8(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
END keeps_sp_in_frame

FUNCTION cfa_in_scratch
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	sub	$24, %rsp
	FIX_cfa_in_scratch
	call	leaf
	add	$24, %rsp
	.cfi_def_cfa %rsp, 8
	ret
END cfa_in_scratch

FUNCTION leaf
	ret
END leaf

#ifdef MORE_FAULTS
FUNCTION false_root
	.cfi_undefined %rip
	nop
	ret
END false_root

FUNCTION two_registers
	push	%rbx
	.cfi_def_cfa_offset 16
	push	%r12
	.cfi_def_cfa_offset 24
	not	%rbx
	not	%r12
	pop	%r12
	.cfi_def_cfa_offset 16
	pop	%rbx
	.cfi_def_cfa_offset 8
	ret
END two_registers

/* One row for two functions, as in LuaJIT; it holds only in the body of the second. */
FUNCTION interpreter
	.cfi_def_cfa_offset 16
	.cfi_offset %rbx, -16
	jmp	*%rdi
	.size	interpreter, . - interpreter
	.globl	enters_interpreter
	.type	enters_interpreter, @function
enters_interpreter:
	push	%rbx
	not	%rbx
	pop	%rbx
	ret
END enters_interpreter
#endif

FUNCTION main
	push	%rax
	.cfi_def_cfa_offset 16
	call	pushes
	call	same_value
	call	copies
	call	realigns
	call	keeps_sp_in_frame
	call	cfa_in_scratch
#ifdef MORE_FAULTS
	call	false_root
	call	two_registers
	call	enters_interpreter
#endif
	pop	%rax
	.cfi_def_cfa_offset 8
	xor	%eax, %eax
	ret
END main

	.section .note.GNU-stack, "", @progbits
