/* SPDX-License-Identifier: GPL-2.0-only */
/* Functions for 32-bit ARM with right and with wrong rules, assembled as ARM or as Thumb code. */
	.syntax unified
	.cfi_sections .debug_frame
	.text

	.macro begin name
	.globl \name
	.type \name, %function
	.balign 4
\name:
	.cfi_startproc
	.endm

	.macro end name
	.cfi_endproc
	.size \name, . - \name
	.endm

	.macro enter
	push {r4, lr}
	.cfi_def_cfa_offset 8
	.cfi_offset r4, -8
	.cfi_offset lr, -4
	.endm

begin right
	enter
	cmp r0, #0
	it eq
	popeq {r4, pc}
	sub sp, #16
	.cfi_def_cfa_offset 24
	blx r1
	add sp, #16
	.cfi_def_cfa_offset 8
	pop {r4, pc}
end right

/* The call does not return, and the literals after it read as moves of SP in either set. */
begin ends_in_literals
	enter
	blx r1
	.balign 4
	.word 0xb084b084, 0xe24dd010, 0xb084b084
end ends_in_literals

begin missing_adjust
	enter
	sub sp, #16
	blx r1
	add sp, #16
	pop {r4, pc}
end missing_adjust

begin swapped_slots
	push {r4, lr}
	.cfi_def_cfa_offset 8
	.cfi_offset r4, -4
	.cfi_offset lr, -8
	blx r1
	pop {r4, pc}
end swapped_slots

begin jump_table
	enter
	mov pc, r0
	pop {r4, pc}
end jump_table

	.section .note.GNU-stack, "", %progbits
